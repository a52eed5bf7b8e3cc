"""Other tools' folders: OPUS-MT models in, and Hugging Face and CTranslate2 models out."""
