from dataclasses import dataclass


@dataclass
class Order:
    paid: float


def refund(order, amount):
    """Give back some or all of what was paid."""
    if amount > order.paid:
        raise ValueError("more than was paid")
    order.paid -= amount
    order.refunded_share = amount / order.paid
    return order.paid
