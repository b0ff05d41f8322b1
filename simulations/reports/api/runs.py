from dataclasses import asdict

from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from simulations.reports.api.conversations import ConversationSerializer
from simulations.reports.tallies import tally_of
from simulations.runs.deleting import delete_run
from simulations.runs.models import Run
from simulations.runs.progress import cancel_run
from tracing_ui.accounts.scoping import OwnedSerializer, OwnedViewSet


class RunSerializer(OwnedSerializer):
    counts = serializers.SerializerMethodField()

    class Meta:
        model = Run
        fields = [
            "id",
            "simulation",
            "number",
            "name",
            "label",
            "status",
            "error",
            "counts",
            "created_at",
            "collected_at",
        ]

    def get_counts(self, run: Run) -> dict[str, int]:
        return asdict(tally_of(run))


class Runs(mixins.ListModelMixin, mixins.RetrieveModelMixin, mixins.DestroyModelMixin, OwnedViewSet):
    queryset = Run.objects.all()
    serializer_class = RunSerializer
    ordering = ["-created_at"]

    def perform_destroy(self, instance: Run) -> None:
        delete_run(instance)

    @extend_schema(request=None)
    @action(["post"], detail=True)
    def cancel(self, request: Request, pk: str) -> Response:
        cancel_run(self.get_object().pk)
        return self.retrieve(request)

    @extend_schema(responses=ConversationSerializer(many=True))
    @action(["get"], detail=True, ordering=["position"])
    def conversations(self, request: Request, pk: str) -> Response:
        page = self.paginate_queryset(
            self.get_object().conversations.select_related("snapshot").defer("snapshot__spec")
        )
        return self.get_paginated_response(ConversationSerializer(page, many=True).data)
