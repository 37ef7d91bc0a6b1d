"""What every result can do."""

from abc import ABC, abstractmethod

import pandas as pd

from lineal.display.blocks import Block
from lineal.display.html import to_html
from lineal.display.text import to_text


class Result(ABC):
    """A result describes itself once, in `blocks`; the terminal and the notebook both show that."""

    @abstractmethod
    def blocks(self) -> list[Block]:
        """The result as headings, paragraphs and tables."""

    @abstractmethod
    def tidy(self) -> pd.DataFrame:
        """The result's main table, at full precision."""

    def __repr__(self) -> str:
        return to_text(self.blocks())

    def _repr_html_(self) -> str:
        return to_html(self.blocks())
