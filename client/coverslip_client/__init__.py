"""A client for a Coverslip server. docs/scripting.md shows it in use."""

from coverslip_client.connection import CoverslipError
from coverslip_client.projects import Coverslip, Project
from coverslip_client.slides import Slide

__all__ = ["Coverslip", "CoverslipError", "Project", "Slide"]
