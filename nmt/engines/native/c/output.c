#include "output.h"

#include <math.h>

#define ROUNDING_ERROR 0.5f // more than a logit from 8 bits is ever likely to be out by
#define NEGLIGIBLE 24.0f    // bits behind the best logit, where a block adds nothing to the softmax

void offer(Best *best, Choice choice) {
    if (!(choice.score > RULED_OUT)) // nor is a NaN taken
        return;
    int place = best->count;
    if (place < best->capacity)
        best->count++;
    else if (choice.score <= best->choices[--place].score)
        return;
    for (; place > 0 && best->choices[place - 1].score < choice.score; place--)
        best->choices[place] = best->choices[place - 1];
    best->choices[place] = choice;
}

static bool is_in_source(const Source *source, int32_t token) {
    for (int position = 0; position < source->length; position++)
        if (source->tokens[position] == token)
            return true;
    return false;
}

// Return whether `token`, after `last`, would end a run of `size` tokens for the second time.
static bool would_repeat(const Node *last, int32_t token, int size) {
    for (const Node *node = last; node->parent; node = node->parent) {
        if (node->token != token)
            continue;
        const Node *earlier = node->parent, *later = last;
        int alike = 1;
        for (; alike < size && earlier->parent && earlier->token == later->token; alike++) {
            earlier = earlier->parent;
            later = later->parent;
        }
        if (alike == size)
            return true;
    }
    return false;
}

bool is_allowed(const Rules *rules, const Row *row, int32_t token) {
    TokenRule rule = rules->by_token[token];
    if (token == rules->end || rule == BANNED ||
        (rule == ONLY_COPIED && !is_in_source(row->source, token)))
        return false;
    return !rules->no_repeat || !would_repeat(row->node, token, rules->no_repeat);
}

static bool is_wanted(const Rules *rules, const Row *row, const NextTokens *next, int32_t token) {
    for (int index = 0; index < next->named_count; index++)
        if (next->named[index].token == token)
            return false;
    return is_allowed(rules, row, token);
}

// How far a logit may be behind its row's best.
static float reach_of(const Rules *rules) { return rules->margin * LOG2_E + ROUNDING_ERROR; }

// The logit that a token needs to be of any interest.
static float bar_of(const Best *best, const Rules *rules) {
    if (!best->count)
        return RULED_OUT;
    float near_best = best->choices[0].score - reach_of(rules);
    float last = best->count < best->capacity ? RULED_OUT : best->choices[best->count - 1].score;
    return near_best > last ? near_best : last;
}

// Take in one row's logits for `count` tokens from `first` on.
static void scan_block(const Model *model, const Rules *rules, const Row *row, const float *logits,
                       int first, int count, NextTokens *next) {
    const Kernels *kernels = model->kernels;
    float peak = kernels->maximum(logits, count);
    if (peak > next->peak) {
        next->sum *= first ? exp2f(next->peak - peak) : 0;
        next->peak = peak;
    }
    if (peak > next->peak - NEGLIGIBLE)
        next->sum += kernels->sum_of_powers(logits, count, next->peak);
    if (rules->end >= first && rules->end < first + count)
        next->end_score = logits[rules->end - first];
    for (Named *named = next->named; named != next->named + next->named_count; named++)
        if (named->token >= first && named->token < first + count)
            named->score = logits[named->token - first];
    float bar = bar_of(&next->best, rules);
    // A new best token raises the bar at once. That saves taking in all the poor ones before it.
    float near_peak = peak - reach_of(rules);
    if (near_peak > bar) {
        int at = kernels->find_above(logits, 0, count, peak - ROUNDING_ERROR / 2);
        if (at < count && first + at < model->shape.vocabulary &&
            is_wanted(rules, row, next, first + at))
            bar = near_peak;
    }
    for (int at = 0; peak > bar; at++) {
        at = kernels->find_above(logits, at, count, bar);
        if (at >= count || first + at >= model->shape.vocabulary)
            break;
        if (is_wanted(rules, row, next, first + at)) {
            offer(&next->best, (Choice){logits[at], first + at, 0});
            float raised = bar_of(&next->best, rules);
            bar = raised > bar ? raised : bar;
        }
    }
}

// Compute a token's logit again without its rounding, and correct the softmax's sum for the
// difference.
static float precise_logit(const Model *model, const float *state, float shift, int32_t token,
                           float rough, NextTokens *next) {
    const Half *weights = model->precise_output + (size_t)token * model->padded_width;
    float product = model->kernels->dot(weights, state, model->padded_width) - shift;
    float logit = product * LOG2_E + model->output.bias[token];
    next->sum += exp2f(logit - next->peak) - exp2f(rough - next->peak);
    return logit;
}

static float log_probability(float logit, float log_sum) {
    // Rounding may leave a certain token a little above 0.
    return logit >= log_sum ? 0 : (logit - log_sum) / LOG2_E;
}

static void finish_row(const Model *model, const Rules *rules, const float *state,
                       NextTokens *next) {
    float shift = model->kernels->dot(model->mean_output, state, model->padded_width);
    Choice *choices = next->best.choices, *end = choices + next->best.count;
    next->end_score = precise_logit(model, state, shift, rules->end, next->end_score, next);
    for (Choice *choice = choices; choice < end; choice++)
        choice->score = precise_logit(model, state, shift, choice->token, choice->score, next);
    for (Named *named = next->named; named != next->named + next->named_count; named++)
        named->score = named->token == rules->end
                           ? next->end_score
                           : precise_logit(model, state, shift, named->token, named->score, next);
    float log_sum = next->peak + log2f(next->sum > 1e-3f ? next->sum : 1e-3f);
    next->end_score = log_probability(next->end_score, log_sum);
    for (Choice *choice = choices; choice < end; choice++)
        choice->score = log_probability(choice->score, log_sum);
    for (Named *named = next->named; named != next->named + next->named_count; named++)
        named->score = log_probability(named->score, log_sum);
}

bool find_next_tokens(Workspace *work, const Row *rows, int count, const Rules *rules,
                      float *logits, NextTokens *next) {
    const Model *model = work->model;
    const Linear *output = &model->output;
    for (int row = 0; row < count; row++) {
        next[row].best.count = 0;
        next[row].peak = RULED_OUT;
        next[row].sum = 0;
    }
    quantise_rows(work, output, work->x, model->padded_width, count, logits, VOCABULARY_BLOCK);
    for (int first = 0; first < output->outputs; first += VOCABULARY_BLOCK) {
        if (first % (16 * VOCABULARY_BLOCK) == 0 && is_stopped(work))
            return false;
        int size = smaller(VOCABULARY_BLOCK, output->outputs - first);
        model->kernels->multiply(output, &work->quantised, first, size);
        for (int row = 0; row < count; row++)
            scan_block(model, rules, rows + row, logits + (size_t)row * VOCABULARY_BLOCK, first,
                       size, next + row);
    }
    for (int row = 0; row < count; row++)
        finish_row(model, rules, work->x + (size_t)row * model->padded_width, next + row);
    return true;
}
