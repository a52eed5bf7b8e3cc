"""One update's gradients, summed over its micro-batches, the workers and the ranks."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, replace

import torch
import torch.distributed as dist
from torch import Tensor

from nmt.errors import NmtError
from nmt.model.layers import Dropout
from nmt.system.devices import is_out_of_memory
from nmt.system.threads import Workers
from nmt.training.data.batches import Batch
from nmt.training.plan.settings import Plan
from nmt.training.step.dropout import MaskPool
from nmt.training.step.loss import OutputSampler, Repeats, Sample, output_loss
from nmt.training.step.ranks import Ranks
from nmt.training.step.trainable import Trainable

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _MicroBatch:
    batch: Batch
    weight: float  # what its summed loss is multiplied by
    seed: str  # of its dropout and its sample of the vocabulary
    sampler: OutputSampler | None


class _Autograd:
    """Finds the loss and its gradients with torch, for any model on any device."""

    def __init__(self, model: Trainable, plan: Plan) -> None:
        self.model, self._plan, self._bf16 = model, plan, model.autocasts(plan)
        self._parameters = [each for each in model.parameters() if each.requires_grad]

    def __call__(
        self, batch: Batch, weight: float, dropout: Dropout | None, sample: Sample | None
    ) -> list[Tensor]:
        """Return the loss, then the gradients. `.grad` is left alone, so threads cannot race."""
        loss = weight * self._loss(batch, dropout, sample)
        gradients = torch.autograd.grad(loss, self._parameters)
        return [loss.detach(), *(gradient.to_dense() for gradient in gradients)]

    def _loss(self, batch: Batch, dropout: Dropout | None, sample: Sample | None) -> Tensor:
        model, plan, send = self.model.with_forced(batch.forced), self._plan, self._to_device
        with torch.autocast(model.device.type, torch.bfloat16, enabled=self._bf16):
            inputs = map(send, (batch.source, batch.source_mask, batch.target))
            states = model(*inputs, dropout)
        # Find the real tokens on the host: indexing by a mask on a GPU would wait for the device.
        real = batch.target_mask.flatten().nonzero()[:, 0]
        states = states.flatten(0, 1).index_select(0, send(real)).float()
        if sample:
            sample = Sample(*map(send, sample))
        targets = send(batch.target.flatten()[real])
        weight, bias, targets, products = model.output_layer(states, targets, sample, plan)
        dtype = torch.bfloat16 if self._bf16 else torch.float32
        repeats = Repeats.of(targets, send(real % batch.target.shape[1]), plan.repeat_margin)
        return output_loss(
            states, weight, bias, targets, plan.label_smoothing, dtype, repeats, products
        )

    def _to_device(self, tensor: Tensor) -> Tensor:
        if self.model.device.type == "cuda":
            return tensor.pin_memory().to(self.model.device, non_blocking=True)
        return tensor.to(self.model.device)


class Gradients:
    def __init__(self, model: Trainable, plan: Plan, seed: int, ranks: Ranks) -> None:
        self._seed, self._ranks = seed, ranks
        self._too_large = float("inf")  # the smallest batch that has run out of memory
        compiled = model.compiled_step(plan)
        self._differentiate = compiled or _Autograd(model, plan)
        self.needs_padding = compiled is None
        # One side can fill a micro-batch alone, and augmentation can exceed `max_length`.
        tokens = 2 * plan.batch_tokens // plan.micro_batches + 4 * plan.max_length + 256
        largest = tokens * model.architecture.width
        self._masks = MaskPool(plan.dropout, largest, seed, model.device) if plan.dropout else None
        if ranks.count > 1:
            for parameter in model.parameters():
                if parameter.requires_grad:
                    dist.broadcast(parameter.data, 0)

    def compute(
        self, update: list[Batch], step: int, workers: Workers, sampler: OutputSampler | None = None
    ) -> tuple[Tensor, list[Tensor]]:
        """Return the mean loss of a target token, and its gradient for each parameter.

        Every rank is given the same update, and takes its share of each micro-batch's rows.
        """
        ranks = self._ranks
        weight = 1 / sum(batch.target_tokens for batch in update)
        parts = []
        for index, batch in enumerate(update):
            share = batch.rows(slice(ranks.index, None, ranks.count))
            part = _MicroBatch(share, weight, f"{self._seed} {step} {index} {ranks.index}", sampler)
            # A rank with no rows must still take part, with a gradient of zero.
            parts.append(
                part if len(share) else replace(part, batch=batch.rows(slice(1)), weight=0)
            )
        total = _sum(workers.map(self._local_gradients, parts))
        if ranks.count > 1:
            # Not DistributedDataParallel: it sends gradients during the backward pass, and so a
            # rank that ran out of memory there could not try again in halves.
            total = [tensor.contiguous() for tensor in total]
            for pending in [dist.all_reduce(tensor, async_op=True) for tensor in total]:
                pending.wait()
        loss, *gradients = total
        return loss, gradients

    def _local_gradients(self, part: _MicroBatch) -> list[Tensor]:
        batch = part.batch
        try:
            if batch.size < self._too_large:
                dropout = self._masks.dropout(part.seed) if self._masks else None
                targets = batch.target[batch.target_mask]
                sample = part.sampler.draw(targets, part.seed) if part.sampler else None
                return self._differentiate(batch, part.weight, dropout, sample)
        except (RuntimeError, MemoryError) as error:
            self._note_out_of_memory(error, part)
        return _sum(map(self._local_gradients, _halves(part)))

    def _note_out_of_memory(self, error: Exception, part: _MicroBatch) -> None:
        if isinstance(error, RuntimeError) and not is_out_of_memory(error):
            raise error
        self._too_large = min(self._too_large, part.batch.size)
        log.warning(f"Out of memory on {part.batch.size:,} tokens: such batches now go in halves.")


def _halves(part: _MicroBatch) -> tuple[_MicroBatch, _MicroBatch]:
    if len(part.batch) == 1:
        raise NmtError(
            "Out of memory on a single pair. Free some memory and run the same command again, "
            "or train into a new folder with a smaller --size or --set max_length."
        )
    first, second = (
        replace(part, batch=part.batch.rows(slice(start, None, 2)), seed=f"{part.seed} {start}")
        for start in (0, 1)
    )
    return first, second


def _sum(results: Iterable[list[Tensor]]) -> list[Tensor]:
    total: list[Tensor] = []
    for result in results:
        if not total:
            total = result
        elif hasattr(torch, "_foreach_add_"):  # private; on a GPU, one launch for all the tensors
            torch._foreach_add_(total, result)
        else:
            for tensor, addend in zip(total, result, strict=True):
                tensor.add_(addend)
    return total
