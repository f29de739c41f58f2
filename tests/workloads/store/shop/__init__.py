from shop.cart import Cart


def make_cart(owner):
    return Cart(owner)
