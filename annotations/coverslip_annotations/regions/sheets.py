"""The lock on a slide's work, and what an edit does to its verification."""

from coverslip.accounts.models import User
from coverslip.projects.access import has_role
from coverslip.projects.models import Role
from coverslip.slides.models import Slide
from coverslip_annotations.regions.models import Sheet


def sheet_of(slide: Slide) -> Sheet:
    """For reading. A slide that nobody has worked on has a blank, unsaved one."""
    return Sheet.objects.filter(slide=slide).first() or Sheet(slide=slide)


def locked_sheet(slide: Slide) -> Sheet:
    """Within a transaction, which has the database to itself."""
    sheet, _ = Sheet.objects.get_or_create(slide=slide)
    sheet.slide = slide
    return sheet


def may_verify(user: User, sheet: Sheet) -> bool:
    is_author = bool(sheet.pk) and sheet.authors.filter(pk=user.pk).exists()
    return not is_author and has_role(user, sheet.slide.project_id, Role.REVIEWER)


def record_edit(user: User, sheet: Sheet, *, is_bulk: bool = False) -> None:
    """A reviewer's correction leaves the slide under review. Any other edit reopens it.

    Either way, verifications of what was there before no longer count.
    """
    is_correction = sheet.state == Sheet.State.SUBMITTED and may_verify(user, sheet)
    if not is_correction:
        sheet.authors.add(user)
        if sheet.state != Sheet.State.RETURNED:
            sheet.state = Sheet.State.DRAFT
    sheet.sequence += 1
    sheet.edited_sequence = sheet.sequence
    if is_bulk:
        sheet.reload_sequence = sheet.sequence
    sheet.save()
