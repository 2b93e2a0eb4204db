"""Rich's consoles, for tables and progress. They are apart from `terminal`, so that plain output does not load Rich."""

from rich.console import Console

out = Console(markup=False, emoji=False, highlight=False)
err = Console(markup=False, emoji=False, highlight=False, stderr=True)
