"""The caller's organization and its settings. Members and keys are managed in the browser alone."""

from typing import Any

from rest_framework import generics, serializers

from tracing_ui.accounts.authentication import ApiRequest, OwnerWrites
from tracing_ui.accounts.models import Organization
from tracing_ui.accounts.scoping import OwnedSerializer


class OrganizationSerializer(OwnedSerializer):
    masked_keys = serializers.ListField(child=serializers.CharField(), required=False)

    class Meta:
        model = Organization
        fields = ["id", "name", "masked_keys", "retention_days"]
        read_only_fields = ["name"]


class OrganizationView(generics.RetrieveUpdateAPIView[Any]):
    request: ApiRequest
    serializer_class = OrganizationSerializer
    permission_classes = [OwnerWrites]

    def get_object(self) -> Organization:
        return self.request.organization
