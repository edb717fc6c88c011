import base64
import hashlib

from django.template import Library
from django.template.loader import render_to_string
from django.utils.html import format_html

register = Library()


@register.simple_tag
def policy_and_style() -> str:
    """A report is opened as a file, so it brings its own policy, which admits this one style."""
    style = render_to_string("report.css")
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    return format_html(
        '<meta http-equiv="Content-Security-Policy" content="{}">\n<style>{}</style>',
        f"default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; "
        f"style-src 'sha256-{digest}'",
        style,
    )
