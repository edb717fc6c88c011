from typing import Any

from django.db import migrations


def describe_grids(apps: Any, editor: Any) -> None:
    layers = apps.get_model("runs", "Layer").objects.using(editor.connection.alias)
    for layer in layers.select_related("model", "slide"):
        size = {"width": layer.slide.width, "height": layer.slide.height}
        scale = layer.model.settings["mpp"] / layer.mpp
        layer.grid = size | {"scale": scale, "tile": 224, "stride": 112, "x": 0, "y": 0}
        layer.save(update_fields=["grid"])


class Migration(migrations.Migration):
    dependencies = [("runs", "0002_lineage_and_hard_examples")]
    operations = [migrations.RunPython(describe_grids)]
