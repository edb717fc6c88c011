from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("review", "0002_verdicts")]
    operations = [
        migrations.AddField(
            model_name="causelist",
            name="family",
            field=models.CharField(default="tumour", max_length=10),
            preserve_default=False,
        ),
        migrations.AlterField(
            model_name="causelist",
            name="project",
            field=models.ForeignKey(
                on_delete=models.CASCADE, related_name="+", to="projects.project"
            ),
        ),
        migrations.AddConstraint(
            model_name="causelist",
            constraint=models.UniqueConstraint(fields=("project", "family"), name="causes_once"),
        ),
    ]
