"""A server on loopback behind FastMCP's in-memory OAuth provider, whose refresh tokens work once. Prints its URL.

`POST /control` takes `life`, the seconds that new tokens last; `expire`, which ends the access tokens; `revoke`, which
ends all tokens; and `hold`, which delays the answers to renewals. It returns what the server has seen.
"""

import asyncio
import socket

import uvicorn
from fastmcp import FastMCP
from fastmcp.server.auth.auth import ClientRegistrationOptions, RevocationOptions
from fastmcp.server.auth.providers import in_memory
from fastmcp.server.dependencies import get_access_token
from starlette.responses import JSONResponse

seen = {"renewals": 0, "reuses": 0, "notes": []}
released = asyncio.Event()
released.set()


class Provider(in_memory.InMemoryOAuthProvider):
    async def load_refresh_token(self, client, refresh_token):
        found = await super().load_refresh_token(client, refresh_token)
        seen["reuses"] += found is None
        return found

    async def exchange_refresh_token(self, client, refresh_token, scopes):
        tokens = await super().exchange_refresh_token(client, refresh_token, scopes)
        seen["renewals"] += 1
        await released.wait()
        return tokens


listener = socket.create_server(("127.0.0.1", 0))
origin = f"http://127.0.0.1:{listener.getsockname()[1]}"
provider = Provider(
    base_url=origin,
    client_registration_options=ClientRegistrationOptions(enabled=True),
    revocation_options=RevocationOptions(enabled=True),
)
server = FastMCP("guarded", auth=provider)


@server.tool
def note(text: str) -> None:
    seen["notes"].append(text)


@server.tool
def complain() -> None:
    raise ValueError(f"cannot use {get_access_token().token}")


@server.custom_route("/control", methods=["POST"])
async def control(request):
    order = await request.json()
    in_memory.DEFAULT_ACCESS_TOKEN_EXPIRY_SECONDS = order.get("life", in_memory.DEFAULT_ACCESS_TOKEN_EXPIRY_SECONDS)
    if order.get("expire") or order.get("revoke"):
        provider.access_tokens.clear()
    if order.get("revoke"):
        provider.refresh_tokens.clear()
    if "hold" in order:
        released.clear() if order["hold"] else released.set()
    return JSONResponse({**seen, "tokens": [*provider.access_tokens, *provider.refresh_tokens]})


print(f"{origin}/mcp", flush=True)
uvicorn.Server(uvicorn.Config(server.http_app(), log_level="critical")).run([listener])
