import os
import sys

from django.core.wsgi import get_wsgi_application

# A write gives the interpreter up at each query, and by default waits 5 ms to get it back.
sys.setswitchinterval(0.001)
os.environ.setdefault("DJANGO_SETTINGS_MODULE", "coverslip.settings")
_django = get_wsgi_application()

from coverslip.slides.tile_shortcut import TileShortcut  # noqa: E402  (needs the apps loaded)

application = TileShortcut(_django)
