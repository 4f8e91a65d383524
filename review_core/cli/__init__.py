"""The `litmus-review` command. Data goes to standard output; progress and warnings go to standard error."""

from typing import Any

import click
from click_default_group import DefaultGroup

from review_core.cli import audit, cases, evidence, repairs, results, serving, team
from review_core.model.errors import ReviewError
from review_core.render.plain import visible


class _Commands(DefaultGroup):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except ReviewError as error:
            raise click.ClickException(visible(str(error))) from error


@click.group(cls=_Commands, default="serve", default_if_no_args=True)
@click.version_option(package_name="litmus-review")
def main() -> None:
    """Adjudicate agent-safety benchmark results."""


for _module in (serving, cases, evidence, team, repairs, results, audit):
    for _command in vars(_module).values():
        if isinstance(_command, click.Command):
            main.add_command(_command)
