from django.db.models import Prefetch
from rest_framework import mixins, serializers

from simulations.runs.models import Conversation, Turn
from simulations.runs.transcripts import turns_with_evidence
from tracing_ui.accounts.scoping import OwnedSerializer, OwnedViewSet
from tracing_ui.traces.api import CaptureSerializer, ToolCallSerializer


class TurnSerializer(OwnedSerializer):
    capture = CaptureSerializer()
    tool_calls = ToolCallSerializer(many=True, source="capture.current_calls")

    class Meta:
        model = Turn
        fields = ["id", "number", "user", "agent", "data", "error", "latency_ms", "details", "capture", "tool_calls"]


class ConversationSerializer(OwnedSerializer):
    scenario = serializers.UUIDField(source="snapshot.scenario_id", allow_null=True)
    name = serializers.CharField(source="snapshot.name")

    class Meta:
        model = Conversation
        fields = [
            *("id", "run", "scenario", "name", "repetition", "status", "end_reason", "error"),
            *("capture_status", "turn_count", "call_count", "reward"),
        ]


class TranscriptSerializer(ConversationSerializer):
    turns = TurnSerializer(many=True)

    class Meta(ConversationSerializer.Meta):
        fields = [*ConversationSerializer.Meta.fields, "details", "turns"]


class Conversations(mixins.RetrieveModelMixin, OwnedViewSet):
    queryset = Conversation.objects.select_related("snapshot").prefetch_related(
        Prefetch("turns", turns_with_evidence())
    )
    serializer_class = TranscriptSerializer
