"""Making a session in a running DSH, and speaking to it as the user would."""

import uuid

import msgspec

from dsh_companion.core.dsh.naming import session_key
from dsh_companion.core.dsh.recap import Model
from dsh_companion.core.host.bridge import Bridge

TITLE_BYTES = 80


class Preset(msgspec.Struct, rename="camel", frozen=True):
    id: str
    name: object = None
    is_default: bool = False
    broken: object = None

    @property
    def label(self) -> str:
        return self.name if self.name and isinstance(self.name, str) else self.id


def presets(bridge: Bridge) -> list[Preset]:
    listed = msgspec.convert(bridge.call("agentPresets/list")["presets"], list[Preset])
    return [preset for preset in listed if not preset.broken]


def create_session(bridge: Bridge, folder: str, preset: str) -> tuple[str, str]:
    """Gives its id and its key, which follows DSH's own spelling of the folder."""
    workspace = bridge.request("workspace/create", path=folder)["workspace"]
    request = {"workspaceId": workspace["workspaceId"], "agentPreset": preset}
    session_id = bridge.request("session/create", **request)["sessionId"]
    return session_id, session_key(workspace["path"], session_id)


def default_model(bridge: Bridge) -> Model:
    return msgspec.convert(bridge.call("session/modelCatalog")["default"], Model)


def set_default_model(bridge: Bridge, model: Model) -> None:
    bridge.call("defaultModel", selection=model)


def select_model(bridge: Bridge, session_id: str, model: Model) -> None:
    """DSH also makes it the user's default."""
    bridge.request("session/selectModel", sessionId=session_id, **msgspec.to_builtins(model))


def has_used_a_model(bridge: Bridge, session_id: str) -> bool:
    return bool(bridge.request("session/projections", sessionId=session_id)["values"]["modelSelection"]["lastUsed"])


def rename(bridge: Bridge, session_id: str, title: str) -> None:
    bridge.request("session/rename", sessionId=session_id, title=title)


def send_prompt(bridge: Bridge, session_id: str, text: str) -> None:
    content = [{"type": "text", "text": text}]
    bridge.request("session/prompt", sessionId=session_id, requestId=str(uuid.uuid4()), mode="queue", content=content)


def cancel_turn(bridge: Bridge, session_id: str) -> None:
    bridge.request("session/cancel", sessionId=session_id)
