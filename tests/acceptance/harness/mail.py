"""A scripted mail server on loopback, and the messages that it is given."""

import email.policy
import re
import ssl
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from email import message_from_bytes
from email.message import EmailMessage
from functools import cached_property
from pathlib import Path
from typing import Any, Literal
from urllib.parse import quote

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import SMTP, AuthResult, Envelope, LoginPassword, Session

from harness.certificates import Issued
from harness.processes import eventually, free_port

OK = "250 OK"


@dataclass(frozen=True)
class Mail:
    """`sender` and `recipients` are the envelope's."""

    sender: str
    recipients: list[str]
    raw: bytes

    @cached_property
    def message(self) -> EmailMessage:
        return message_from_bytes(self.raw, policy=email.policy.default)

    @property
    def text(self) -> str:
        body = self.message.get_body(["plain"])
        assert body is not None
        return str(body.get_content()).replace("\r\n", "\n")

    @property
    def files(self) -> dict[str | None, Any]:
        """The bytes of each attachment, by its name."""
        parts = self.message.iter_attachments()
        return {part.get_filename(): part.get_payload(decode=True) for part in parts}

    def link(self, path: str) -> str:
        """The text's one link under `path`."""
        [link] = re.findall(rf"https?://\S+{path}\S+", self.text)
        return str(link)

    def defects(self) -> Iterator[object]:
        if not self.raw.isascii() or re.search(rb"\r(?!\n)|(?<!\r)\n", self.raw):
            yield "it has bytes or line ends that a relay may change"
        for name in ("From", "To", "Subject", "Date", "Message-ID", "X-Reportq-Delivery"):
            if len(self.message.get_all(name, [])) != 1:
                yield f"it needs exactly one {name}"
        for part in self.message.walk():
            # A body's defects are found only when it is decoded.
            part.get_payload(decode=True)
            yield from part.defects
            for header in part.values():
                yield from header.defects


class Inbox:
    """Keeps every message. Closing it fails if Python's `email` finds a defect in any."""

    def __init__(
        self,
        scheme: Literal["smtp", "smtps"] = "smtp",
        certificate: Issued | None = None,
        login: tuple[str, str] | None = None,
    ) -> None:
        """With a certificate, `smtp` demands STARTTLS. With a login, mail needs signing in."""
        self.taken: list[Mail] = []
        self.refused: list[Mail] = []
        self.sign_ins = 0
        self._login = login
        self._answers: dict[str, list[str]] = {}
        tls = _context(certificate) if certificate else None
        port = free_port()
        self._controller = Controller(
            self,
            hostname="127.0.0.1",
            port=port,
            server_hostname="inbox.test",
            ssl_context=tls if scheme == "smtps" else None,
            tls_context=tls if scheme == "smtp" else None,
            require_starttls=True,
            authenticator=self._sign_in if login else None,
            # aiosmtpd counts only STARTTLS as TLS.
            auth_require_tls=not login or (scheme == "smtp" and tls is not None),
            enable_SMTPUTF8=False,
            ready_timeout=60,
        )
        self._controller.start()
        user = ":".join(quote(each, safe="") for each in login) + "@" if login else ""
        self.url = f"{scheme}://{user}{'localhost' if tls else '127.0.0.1'}:{port}"

    def on_recipient(self, address: str, *answers: str) -> None:
        """Answers RCPT for `address` with each in turn, and the last one thereafter."""
        self._answers[address] = list(answers)

    def on_message(self, *answers: str) -> None:
        """The same for the end of DATA."""
        self._answers["DATA"] = list(answers)

    def wait_for(self, count: int = 1, timeout: float = 60) -> list[Mail]:
        eventually(lambda: len(self.taken) >= count, f"{count} messages", timeout)
        return list(self.taken)

    def close(self) -> None:
        self._controller.stop()
        for mail in self.taken + self.refused:
            defects = list(mail.defects())
            assert not defects, f"{defects} in:\n{mail.raw[:3000].decode(errors='replace')}"

    async def handle_RCPT(
        self, server: SMTP, session: Session, envelope: Envelope, address: str, options: list[str]
    ) -> str:
        if self._login and not session.authenticated:
            return "530 5.7.0 Authentication required"
        if (answer := self._answer(address)) == OK:
            envelope.rcpt_tos.append(address)
        return answer

    async def handle_DATA(self, server: SMTP, session: Session, envelope: Envelope) -> str:
        mail = Mail(envelope.mail_from or "", envelope.rcpt_tos, envelope.original_content or b"")
        answer = self._answer("DATA")
        (self.taken if answer == OK else self.refused).append(mail)
        return answer

    def _answer(self, step: str) -> str:
        script = self._answers.get(step, [OK])
        return script.pop(0) if len(script) > 1 else script[0]

    def _sign_in(
        self, server: SMTP, session: Session, envelope: Envelope, method: str, given: LoginPassword
    ) -> AuthResult:
        self.sign_ins += 1
        is_right = (given.login.decode(), given.password.decode()) == self._login
        return AuthResult(success=is_right, handled=False)


def _context(certificate: Issued) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    with tempfile.TemporaryDirectory() as folder:
        chain = Path(folder, "server.pem")
        chain.write_bytes(certificate.certificate + certificate.key)
        context.load_cert_chain(chain)
    return context
