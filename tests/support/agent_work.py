"""What a reviewer says about an agent's faulty edit of half.sh."""

from support import proofs
from support.model import item


def proved_item():
    return item(
        proofs.BUG,
        file="half.sh",
        argument="It gives a third, not a half.",
        severity="major",
        proof={"path": "proof.sh", "content": proofs.TEST, "command": "sh proof.sh"},
        patch=[{"file": "half.sh", "old": proofs.BUG, "new": proofs.MENDED}],
    )
