"""The characters that people type for one another. A corpus decides which of them is the letter."""

SIGN_APOSTROPHES = "'’‘`´′"  # which are also quotation marks
APOSTROPHES = SIGN_APOSTROPHES + "ʼʻꞌꞋʹʽʾʿ"
TURNED_APOSTROPHES = "‘`ʻʽʿ"

# Each family has the small forms of one letter, with any accent as a separate character.
FAMILIES = [
    family.split()
    for family in (
        "s\u0327 s\u0326",  # ş and ș
        "t\u0327 t\u0326",
        "a\u0306 a\u030c",  # ă and ǎ
        "g\u0306 g\u030c",
        "\u0331 \u0320 \u0332",  # lines below
        "\u0323 \u0329",  # a dot and a stroke below, as in Yoruba
        "ŋ η ƞ",
        "ɨ i\u0335 i\u0336 ᵻ +",
        "ʉ u\u0335 u\u0336",
        "ł ɫ ƚ ɬ",
        "ə ǝ ә",
        "ɛ ε ԑ є",
        "ɔ ͻ ↄ",
        "ɣ γ",
        "ɩ ι",
        "ʋ υ",
        "ɑ α",
        "æ ӕ",
        "ɵ ө ѳ",
        "ʔ ɂ ˀ",
        "꞉ ː :",
        "\u064a \u06cc",  # Arabic and Persian yeh
        "\u0643 \u06a9",  # and kaf
    )
]
# The languages of the Caucasus have this letter, and their keyboards do not.
PALOCHKAS = ["\u04c0", "\u04cf", "I", "\u0406", "\u0399", "l", "1"]

# Latin, Cyrillic and Greek letters that are printed alike.
HOMOGLYPHS = [
    list(family)
    for family in (
        *("aа", "cс", "eе", "hһ", "iі", "jј", "oоο", "pр", "sѕ", "xх", "yу"),
        *("AАΑ", "BВΒ", "CС", "EЕΕ", "HНΗ", "IІΙ", "JЈ", "KКΚ", "MМΜ", "NΝ", "OОΟ", "PРΡ"),
        *("SЅ", "TТΤ", "XХΧ", "YΥ", "ZΖ"),
    )
]
