"""Uses the shop package once in every way, for the tests of stubs.

Nothing here is annotated, since the stubs are to say it. A checker must accept this file with them.
"""
import asyncio
import collections
import decimal
import io
from unittest import mock

from shop import cart, make_cart
from shop.stock import items


class Receipt:
    pass


def show(receipt):
    return receipt


def main():
    class Local:
        pass

    basket = make_cart("ann")
    basket.add(items.Item("tea"), 2)
    basket.add(cart.Item(), note="gift")
    basket.owner = basket.owner.title()
    basket.list()
    basket.Line().describe()
    basket.first_line()
    print(basket.size, basket.weight, basket == basket, len(basket))
    cart.Cart.empty()
    cart.Cart.tax(decimal.Decimal(1))
    cart.every_kind(1, "b", 2.0, 3.0, key=b"k", colour="red")
    cart.keywords(width=1)
    cart.tolerant([])
    cart.tolerant([1])
    cart.tolerant([2])
    cart.tolerant(None)
    cart.tolerant(mock.MagicMock())
    cart.faked(mock.Mock(), [mock.Mock()], Local(), lambda: 0)
    cart.foreign(io.StringIO(), collections.OrderedDict(), {}.keys(), Receipt, (1, "a"), ())
    list(cart.numbers(2))
    with cart.opened("x") as handle:
        handle.upper()
    asyncio.run(cart.fetch("key"))
    show(Receipt())


def never_run():
    basket = make_cart("bob")
    basket.size = 3
    basket.never_called(cart.never_called(), cart.LIMIT, cart.Cart.CURRENCY, basket.lines)
    cart.every_kind(1, "b", key=b"k", other=None)
    raise cart.Refused()


if __name__ == "__main__":
    main()
