from django.conf import settings
from django.urls import include, path, re_path

from coverslip import api_docs, pages

# These two have routes but no tables, so they are no apps.
APPS_WITH_ROUTES = [*settings.OWN_APPS, "coverslip_inference.tumours", "coverslip_inference.demo"]

urlpatterns = [
    path("healthz", pages.health),
    path("api/schema/", api_docs.SchemaView.as_view()),
    path("api/docs/", api_docs.docs_page),
    *(path("api/", include(f"{app}.api")) for app in APPS_WITH_ROUTES),
    re_path(r"^(?!api/|static/)", pages.single_page),
]
handler400 = pages.bad_request
handler404 = pages.not_found
handler500 = pages.server_error
