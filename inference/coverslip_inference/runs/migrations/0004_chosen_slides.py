from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("runs", "0003_layer_grids")]
    operations = [
        migrations.AddField(
            model_name="snapshot",
            name="chosen",
            field=models.JSONField(
                help_text="The slides' ids, unless all were asked for.", null=True
            ),
        )
    ]
