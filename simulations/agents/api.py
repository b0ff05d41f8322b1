from typing import Any

from rest_framework import serializers

from simulations.agents.models import Agent, validate_headers
from tracing_ui.accounts.scoping import OwnedModelViewSet, OwnedSerializer


class AgentSerializer(OwnedSerializer):
    url = serializers.CharField(max_length=2000, required=False, allow_blank=True, allow_null=True)
    headers = serializers.DictField(
        child=serializers.CharField(allow_blank=True), write_only=True, required=False, validators=[validate_headers]
    )
    header_names = serializers.ListField(child=serializers.CharField(), read_only=True)
    body = serializers.DictField(required=False)
    options = serializers.DictField(required=False)
    destructive_tools = serializers.ListField(child=serializers.CharField(max_length=300), required=False)

    class Meta:
        model = Agent
        fields = [
            *(
                "id",
                "name",
                "kind",
                "url",
                "setup_url",
                "headers",
                "header_names",
                "body",
                "options",
                "timeout_seconds",
            ),
            *("max_reply_kib", "traces_only_tools", "trace_wait_seconds", "destructive_tools", "created_at"),
        ]

    def validate_url(self, url: str | None) -> str:
        Agent._meta.get_field("url").run_validators(url)
        return url or ""

    def update(self, instance: Agent, validated_data: dict[str, Any]) -> Any:
        if "headers" in validated_data:
            instance.url = validated_data.get("url", instance.url)
            instance.set_headers(validated_data.pop("headers"))
        return super().update(instance, validated_data)


class Agents(OwnedModelViewSet):
    queryset = Agent.objects.all()
    serializer_class = AgentSerializer
