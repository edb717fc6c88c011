"""The `coverslip` command. Each app keeps its own commands; they load when they are called."""

import sys

import click

from coverslip.errors import Refusal
from coverslip.startup import load_django, migrate_data_folder

COMMAND_MODULES = {
    "serve": "coverslip.cli.serve",
    "demo": "coverslip_inference.demo.commands",
    "users": "coverslip.accounts.commands",
    "members": "coverslip.projects.commands",
    "audit": "coverslip.audit.commands",
    "slides": "coverslip.slides.commands",
    "annotations": "coverslip_annotations.regions.commands",
    "agreement": "coverslip_annotations.studies.commands",
    "studies": "coverslip_annotations.studies.commands",
    "train": "coverslip_inference.runs.commands",
    "predict": "coverslip_inference.runs.commands",
    "models": "coverslip_inference.runs.commands",
    "counts": "coverslip_inference.detections.commands",
    "evaluate": "coverslip_inference.review.commands",
    "compare": "coverslip_inference.review.commands",
    "predictions": "coverslip_inference.review.commands",
    "backup": "coverslip.backups.commands",
    "restore": "coverslip.backups.commands",
    "worker": "coverslip.jobs.commands",
}


class AppCommands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*COMMAND_MODULES, *self.commands]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        from django.utils.module_loading import import_string

        load_django()
        if cmd_name not in COMMAND_MODULES:
            return super().get_command(ctx, cmd_name)
        command: click.Command = import_string(f"{COMMAND_MODULES[cmd_name]}.{cmd_name}")
        return command


@click.group(cls=AppCommands)
@click.version_option(package_name="coverslip")
@click.pass_context
def coverslip(context: click.Context) -> None:
    """Outline, subtype, train and review on breast slides. For research, not a medical device.

    COVERSLIP_DATA names the data folder.
    """
    if context.invoked_subcommand != "django":
        migrate_data_folder()


@coverslip.command("django", context_settings={"ignore_unknown_options": True})
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def django_command(arguments: tuple[str, ...]) -> None:
    """Run one of Django's own commands, such as makemigrations."""
    from django.core.management import execute_from_command_line

    execute_from_command_line(["coverslip django", *arguments])


def main() -> None:
    try:
        coverslip.main(prog_name="coverslip", standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        sys.exit(error.format_message())
    except click.ClickException as error:
        sys.exit(f"Error: {' '.join(error.format_message().split())}")
    except (Refusal, OSError) as error:
        sys.exit(f"Error: {error}")
    except click.Abort:
        sys.exit("Stopped.")
