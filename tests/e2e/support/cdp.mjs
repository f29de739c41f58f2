// Protocol clients for tests: a stock one whose traffic is checked against the schema, and a raw one.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import CDP from 'chrome-remote-interface';
import WebSocket from 'ws';
import { defer, ROOT, until } from './processes.mjs';

export const SCHEMA = JSON.parse(readFileSync(join(ROOT, 'schemas/protocol.json'), 'utf8'));

const KINDS = {
  any: () => true,
  array: Array.isArray,
  boolean: (value) => typeof value === 'boolean',
  integer: Number.isInteger,
  number: Number.isFinite,
  object: (value) => typeof value === 'object' && value !== null && !Array.isArray(value),
  string: (value) => typeof value === 'string',
};

function definition(qualifiedName, list) {
  const [domain, name] = qualifiedName.split('.');
  const items = SCHEMA.domains.find((each) => each.domain === domain)?.[list] ?? [];
  const found = items.find((item) => (item.name ?? item.id) === name);
  assert.ok(found, `the schema's ${list} lack ${qualifiedName}`);
  return { domain, ...found };
}

function checkValue(value, type, domain, path) {
  if (type.$ref) {
    const named = definition(
      type.$ref.includes('.') ? type.$ref : `${domain}.${type.$ref}`,
      'types',
    );
    return checkValue(value, named, named.domain, path);
  }
  if (!KINDS[type.type](value)) assert.fail(`${path} is ${value}, not of type ${type.type}`);
  if (type.enum) assert.ok(type.enum.includes(value), `${path} is ${value}`);
  if (type.items) for (const item of value) checkValue(item, type.items, domain, `${path}[]`);
  if (type.properties) checkMembers(value, type.properties, domain, path);
}

function checkMembers(object, members, domain, path) {
  const names = members.map((member) => member.name);
  for (const key of Object.keys(object)) assert.ok(names.includes(key), `${path} has ${key}`);
  for (const member of members) {
    if (member.optional && !(member.name in object)) continue;
    checkValue(object[member.name], member, domain, `${path}.${member.name}`);
  }
}

/** The WebSocket URL with the view token, for a child of `serveWick`. */
export function viewUrl(wick) {
  return `ws://127.0.0.1:${wick.port}/${new URL(wick.clientUrl).searchParams.get('token')}`;
}

/**
 * Connects chrome-remote-interface to a ws:// URL, or by discovery to a port number. A reply or an
 * event that does not fit the schema fails the test.
 */
export async function connect(t, where) {
  const client = await CDP(
    typeof where === 'number' ? { host: '127.0.0.1', port: where } : { target: where, local: true },
  );
  const log = [];
  client.on('event', (event) => log.push(event));
  defer(t, async () => {
    await client.close();
    for (const { method, params } of log) {
      const { parameters, domain } = definition(method, 'events');
      checkMembers(params, parameters, domain, method);
    }
  });
  return {
    stock: client,
    /** The parameters of each such event so far. */
    events: (name) => log.filter(({ method }) => method === name).map(({ params }) => params),
    async send(method, params) {
      const result = await client.send(method, params);
      const { returns = [], domain } = definition(method, 'commands');
      checkMembers(result, returns, domain, method);
      return result;
    },
    /** The {code, message} of a request that must fail. */
    refusal: (method, params) =>
      client.send(method, params).then(
        () => assert.fail(`${method} succeeded`),
        (error) => error.response ?? Promise.reject(error),
      ),
  };
}

/** A bare WebSocket with `messages`, `next()` for the next of them, and `closed`: [code, reason]. */
export async function connectRaw(t, url, options) {
  const socket = new WebSocket(url, options);
  defer(t, () => socket.terminate());
  socket.messages = [];
  socket.on('message', (text) => socket.messages.push(JSON.parse(text)));
  socket.on('error', () => {});
  socket.closed = new Promise((resolve) => {
    socket.on('close', (code, reason) => resolve([code, String(reason)]));
  });
  socket.next = () => until(() => socket.messages.shift(), { what: 'a message' });
  await once(socket, 'open');
  return socket;
}

/** Asks a child of `serveWick` for a page: {status, headers, body}. */
export async function fetchPage(wick, path, options = {}) {
  const asked = request({ host: '127.0.0.1', port: wick.port, path, agent: false, ...options });
  const [response] = await once(asked.end(), 'response');
  let body = '';
  for await (const text of response.setEncoding('utf8')) body += text;
  return { status: response.statusCode, headers: response.headers, body };
}

/** Waits until the daemon has sampled `ms` more of a function's wall time than when it was called. */
export async function sampled(client, name, ms = 100) {
  const total = async () => {
    const { nodes } = await client.send('Wick.getFlameTree', { clock: 'wall' });
    return nodes.reduce((sum, node) => sum + (node.name === name ? node.totalNs : 0), 0);
  };
  const goal = (await total()) + ms * 1e6;
  await until(async () => (await total()) >= goal, { what: `${ms} ms of ${name}` });
}
