import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.migrations.state import StateApps
from django.db.models.functions import Cast, Concat


def name_tokens(apps: StateApps, editor: BaseDatabaseSchemaEditor) -> None:
    tokens = apps.get_model("accounts", "ApiToken").objects.using(editor.connection.alias)
    tokens.update(name=Concat(models.Value("Token "), Cast("id", models.CharField())))


class Migration(migrations.Migration):
    dependencies = [("accounts", "0001_initial")]

    operations = [
        migrations.AddField(
            "apitoken", "name", models.CharField(default="", max_length=100), preserve_default=False
        ),
        migrations.AddField("apitoken", "last_used_at", models.DateTimeField(null=True)),
        migrations.RunPython(name_tokens, migrations.RunPython.noop),
        migrations.AddConstraint(
            "apitoken", models.UniqueConstraint(fields=("user", "name"), name="one_token_a_name")
        ),
        migrations.AddField("user", "session_salt", models.CharField(default="", max_length=16)),
        migrations.AddField(
            "link",
            "made_by",
            models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.CreateModel(
            "Guess",
            [
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(db_index=True, max_length=64)),
                ("expires_at", models.DateTimeField(db_index=True)),
            ],
        ),
    ]
