from typing import Literal

from studyplan.methods.schemes.base import Scheme


class NoValidation(Scheme):
    """Scores the model on its own training samples. Once waived, that figure stands beside a cross-validated one."""

    holds_out = False

    scheme: Literal["none"]

    def sentence(self) -> str:
        return "The model was scored on the samples that it was trained on."
