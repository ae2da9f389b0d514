"""Which language a text is in."""

from typing import TYPE_CHECKING

from grillo_tasks.text.loading import loaded_once

if TYPE_CHECKING:
    from py3langid.langid import LanguageIdentifier

_SURE = 0.9
"""A few words can mislead: "Ben met Anna in Leeds" is Dutch with a probability of 0.74."""
_SAMPLE_CHARS = 300


def language_of(text: str) -> str | None:
    """The ISO 639 code of a text's language, or None if the text is too short or too mixed to tell."""
    if len(text) > _SAMPLE_CHARS:
        # A long text may open with a heading or a quotation, so the sample comes from three places.
        text = " ".join(text[len(text) * sixth // 6 :][: _SAMPLE_CHARS // 3] for sixth in (0, 2, 4))
    code, probability = _identifier().classify(text)
    return str(code) if probability >= _SURE else None


@loaded_once()
def _identifier() -> LanguageIdentifier:
    """It takes most of a second and 80 MB, which most processes never need."""
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    # Its three-letter codes are for dialects and small languages, which draw probability from their large neighbours.
    identifier.set_languages([code for code in identifier.labels if len(code) == 2])
    return identifier
