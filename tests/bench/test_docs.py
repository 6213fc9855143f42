"""The manual's Python examples run."""

import re
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs"


def examples(page):
    blocks = re.findall(r"```python\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL)
    assert blocks
    return blocks


@pytest.mark.parametrize("code", examples("python.md"), ids=["one model", "a grid"])
def test_the_python_page(code, capsys):
    exec(code, {})
    assert re.search(r"0\.\d+", capsys.readouterr().out)


def test_the_models_of_the_guide(run, write):
    write("my_model.py", "\n".join(examples("adding-a-model.md")))
    results = run("my_model.py:MyModel,my_model.py:MomentMatcher", settings={"MyModel": {"spread": 0.5}})
    assert set(results.status) == {"ok"}
    assert results.query("model == 'MomentMatcher' and metric == 'parameters'").value.item() == 17 * 24 * 3
