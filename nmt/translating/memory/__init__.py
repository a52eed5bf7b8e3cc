"""The user's own translations: exact matches are used as they are, and others lead the model."""

from nmt.translating.memory.memory import TranslationMemory

__all__ = ["TranslationMemory"]
