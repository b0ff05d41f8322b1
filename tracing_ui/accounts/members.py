"""Who belongs to an organization."""

from tracing_ui.accounts.links import use_link
from tracing_ui.accounts.models import Membership, OneTimeLink, Organization, User
from tracing_ui.db.transactions import write_transaction


def organization_named(name: str) -> Organization:
    with write_transaction():
        return Organization.objects.get_or_create(name=name.strip())[0]


def join(link: OneTimeLink, user: User, organization_name: str = "") -> Membership:
    """Spend an invitation or the set-up link on a new or existing user."""
    with write_transaction():
        use_link(link)
        user.save()
        organization = link.organization or organization_named(organization_name)
        return Membership.objects.get_or_create(organization=organization, user=user, defaults={"role": link.role})[0]
