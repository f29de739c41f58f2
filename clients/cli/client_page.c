#include "client_page.h"

#include "wick/embed.h"

WK_EMBED(client_html, "client.html");

const char *cli_client_page(void) {
    return client_html;
}
