#include "http.h"

#include "gate.h"
#include "scrape.h"
#include "wick/version.h"

enum {
    MAX_SESSIONS = 128
};

typedef struct {
    struct lws *socket;
    const wk_service *service;
    const char *host;
    unsigned port; /* as the client sees it */
} request;

/* NULL if the request has none. */
static char *copy_header(struct lws *socket, enum lws_token_indexes header) {
    int length = lws_hdr_total_length(socket, header);
    if (length <= 0)
        return NULL;
    char *text = g_malloc0((size_t)length + 1);
    lws_hdr_copy(socket, text, length + 1, header);
    return text;
}

char *wk_http_argument(struct lws *socket, const char *name) {
    size_t room = (size_t)lws_hdr_total_length(socket, WSI_TOKEN_HTTP_URI_ARGS) + 2;
    g_autofree char *pair = g_malloc(room), *prefix = g_strconcat(name, "=", NULL);
    const char *value = lws_get_urlarg_by_name(socket, prefix, pair, (int)room);
    return g_strdup(value);
}

/* libwebsockets keeps what the socket does not take at once, and sends it before it closes.
 * X-Go-Pprof makes `go tool pprof` show the text of a refusal. */
static void send_response(struct lws *socket, const char *status, const char *type,
                          const char *policy, const char *body, size_t length) {
    g_autoptr(GString) padded = g_string_new("");
    g_string_printf(padded,
                    "%*sHTTP/1.1 %s\r\n"
                    "Content-Type: %s\r\n"
                    "Content-Length: %zu\r\n"
                    "Content-Security-Policy: default-src 'none'; frame-ancestors 'none'%s\r\n"
                    "Cross-Origin-Resource-Policy: same-origin\r\n"
                    "Referrer-Policy: no-referrer\r\n"
                    "X-Content-Type-Options: nosniff\r\n"
                    "X-Go-Pprof: 1\r\n"
                    "Cache-Control: no-store\r\n"
                    "Connection: close\r\n\r\n",
                    (int)LWS_PRE, "", status, type, length, policy);
    g_string_append_len(padded, body, (gssize)length);
    lws_write(socket, (unsigned char *)padded->str + LWS_PRE, padded->len - LWS_PRE,
              LWS_WRITE_HTTP_FINAL);
}

static void respond(struct lws *socket, const char *status, const char *type, const char *policy,
                    const char *body) {
    g_autofree char *text_type = g_strconcat(type, "; charset=utf-8", NULL);
    send_response(socket, status, text_type, policy, body, strlen(body));
}

void wk_http_send_file(struct lws *socket, GBytes *content) {
    send_response(socket, "200 OK", "application/octet-stream", "", g_bytes_get_data(content, NULL),
                  g_bytes_get_size(content));
}

bool wk_http_refuse(struct lws *socket, const char *status, const char *reason) {
    g_autofree char *line = g_strconcat(reason, "\n", NULL);
    respond(socket, status, "text/plain", "", line);
    return false;
}

static bool is_local(struct lws *socket) {
    return wk_gate_is_local(lws_get_socket_fd(socket));
}

/* Other machines know this one by any name. DNS rebinding gains nothing there, because all that is
 * private takes a token. */
static bool admit(struct lws *socket, const char *host) {
    g_autofree char *origin = copy_header(socket, WSI_TOKEN_ORIGIN);
    if (is_local(socket) && wk_gate_host_port(host) < 0)
        return wk_http_refuse(
            socket, "403 Forbidden",
            "the Host header does not name loopback; connect to 127.0.0.1, through an "
            "SSH tunnel if Wick is on another machine");
    if (!wk_gate_host_is_plain(host))
        return wk_http_refuse(socket, "400 Bad Request", "the Host header is missing or malformed");
    if (!wk_gate_admits_origin(origin, host, is_local(socket)))
        return wk_http_refuse(
            socket, "403 Forbidden",
            "pages of other origins may not use Wick; open a URL that Wick printed");
    if (!lws_hdr_total_length(socket, WSI_TOKEN_GET_URI))
        return wk_http_refuse(socket, "405 Method Not Allowed",
                              "Wick takes no such request; use GET");
    return true;
}

/* Lets exactly the page's own scripts run. */
static void append_script_hashes(GString *policy, const char *html) {
    const char *start, *end = html;
    while ((start = strstr(end, "<script")) && (start = strchr(start, '>')) &&
           (end = strstr(++start, "</script"))) {
        g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
        uint8_t digest[32];
        size_t size = sizeof digest;
        g_checksum_update(checksum, (const uint8_t *)start, end - start);
        g_checksum_get_digest(checksum, digest, &size);
        g_autofree char *hash = g_base64_encode(digest, size);
        g_string_append_printf(policy, " 'sha256-%s'", hash);
    }
}

static void serve_client(const request *asked) {
    const char *html = asked->service->options.client_html;
    g_autoptr(GString) policy = g_string_new("; base-uri 'none'; form-action 'none'");
    g_string_append_printf(policy,
                           "; style-src 'unsafe-inline'; img-src data:; connect-src 'self' ws://%s"
                           "; worker-src blob:; script-src",
                           asked->host);
    append_script_hashes(policy, html);
    respond(asked->socket, "200 OK", "text/html", policy->str, html);
}

static void respond_json(const request *asked, const json_t *document) {
    g_autofree char *text = json_dumps(document, JSON_INDENT(2));
    respond(asked->socket, "200 OK", "application/json", "", text);
}

/* For the type "page", chrome://inspect opens a front end that draws a track for each thread. */
static void serve_list(const request *asked) {
    const wk_service *service = asked->service;
    g_autofree char *title = wk_service_title(service);
    g_autofree char *page = g_strdup_printf("http://127.0.0.1:%u/", asked->port);
    g_autofree char *devtools = wk_service_devtools_url(service, asked->port);
    g_autofree char *socket =
        g_strdup_printf("ws://127.0.0.1:%u/%s", asked->port, service->view_token);
    g_autoptr(json_t) list =
        json_pack("[{ss ss ss ss ss ss ss}]", "id", service->id, "type", "page", "title", title,
                  "description", "Wick profiler", "url", page, "devtoolsFrontendUrl", devtools,
                  "webSocketDebuggerUrl", socket);
    respond_json(asked, list);
}

static void serve_version(const request *asked) {
    g_autoptr(json_t) version =
        json_pack("{ss ss}", "Browser", "Wick/" WK_VERSION, "Protocol-Version",
                  wk_schema_version(asked->service->schema));
    respond_json(asked, version);
}

static void serve_schema(const request *asked) {
    respond(asked->socket, "200 OK", "application/json", "", wk_schema_text());
}

static const struct {
    const char *path;
    void (*serve)(const request *asked);
    bool is_public; /* it is the same in every copy of Wick */
} pages[] = {
    {"/", serve_client, true},
    {"/json", serve_list, false},
    {"/json/", serve_list, false},
    {"/json/list", serve_list, false},
    {"/json/version", serve_version, true},
    {"/json/protocol", serve_schema, true},
};

static void route(const request *asked, const char *path) {
    for (size_t i = 0; i < G_N_ELEMENTS(pages); i++) {
        if (!g_str_equal(path, pages[i].path))
            continue;
        g_autoptr(GError) error = NULL;
        if (pages[i].is_public || wk_gate_trusts_peer(lws_get_socket_fd(asked->socket), &error))
            pages[i].serve(asked);
        else
            wk_http_refuse(asked->socket, "403 Forbidden", error->message);
        return;
    }
    wk_http_refuse(asked->socket, "404 Not Found",
                   "there is no such page; try /, /json/list or " WK_SCRAPE_PATH);
}

static bool has_room(struct lws *socket, const wk_service *service) {
    return service->sessions.length < MAX_SESSIONS ||
           wk_http_refuse(socket, "503 Service Unavailable",
                          "Wick has as many clients as it takes; close one");
}

static bool admit_scraper(struct lws *socket, const wk_service *service) {
    static const char scheme[] = "Bearer ";
    g_autofree char *argument = wk_http_argument(socket, "token");
    g_autofree char *header = copy_header(socket, WSI_TOKEN_HTTP_AUTHORIZATION);
    bool is_bearer = header && g_ascii_strncasecmp(header, scheme, strlen(scheme)) == 0;
    if (!wk_token_matches(is_bearer ? header + strlen(scheme) : argument, service->view_token))
        return wk_http_refuse(socket, "403 Forbidden",
                              "this takes the view token; add token=TOKEN to the query, or send "
                              "Authorization: Bearer TOKEN");
    return has_room(socket, service);
}

int wk_http_serve(struct lws *socket, wk_service *service, const char *path) {
    g_autofree char *host = copy_header(socket, WSI_TOKEN_HOST);
    if (!admit(socket, host))
        return -1;
    if (g_str_equal(path, WK_SCRAPE_PATH))
        return admit_scraper(socket, service) && wk_scrape_start(socket, service) ? 0 : -1;
    int port = wk_gate_host_port(host);
    route(&(request){socket, service, host, port > 0 ? (unsigned)port : service->options.port},
          path);
    return -1;
}

bool wk_http_has_token(struct lws *socket, const char *token) {
    g_autofree char *path = copy_header(socket, WSI_TOKEN_GET_URI);
    return path && path[0] == '/' && wk_token_matches(path + 1, token);
}

bool wk_http_is_inspect_relay(struct lws *socket) {
    g_autofree char *key = copy_header(socket, WSI_TOKEN_KEY);
    return g_strcmp0(key, "dGhlIHNhbXBsZSBub25jZQ==") == 0;
}

static bool admit_client(struct lws *socket, const wk_service *service) {
    if (wk_http_has_token(socket, service->view_token))
        return has_room(socket, service);
    if (!is_local(socket))
        return wk_http_refuse(socket, "403 Forbidden",
                              "this address takes only the view token; for control, forward a port "
                              "to 127.0.0.1");
    if (!wk_http_has_token(socket, service->control_token))
        return wk_http_refuse(socket, "403 Forbidden",
                              "the path is not a token of this Wick; use a URL that it printed");
    return has_room(socket, service);
}

int wk_http_confirm_upgrade(struct lws *socket, const wk_service *service, const char *protocol) {
    g_autofree char *host = copy_header(socket, WSI_TOKEN_HOST);
    if (g_ascii_strcasecmp(protocol, "websocket") != 0)
        wk_http_refuse(socket, "400 Bad Request", "Wick upgrades only to WebSocket; use HTTP/1.1");
    else if (admit(socket, host) && admit_client(socket, service))
        return 0;
    return -1;
}
