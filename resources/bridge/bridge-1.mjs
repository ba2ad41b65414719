// DSH Companion's bridge: lets the app ask a running DSH to let go of a session and to update its sidebar.
// To remove it, choose Disconnect in the app, or delete the "companion-bridge" line of ../cordis.patch.yml.
import { createHash, randomUUID } from 'node:crypto'
import fs from 'node:fs'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'

const PROTOCOL = 1
const MAX_REQUEST_BYTES = 8 * 1024 * 1024
const RUN_FOLDER = fileURLToPath(new URL('./run', import.meta.url))
const NEEDS = ['agents', 'agentDefaultModel', 'connection', 'sessionController', 'typertGateway', 'webServer', 'workspaceRegistry']
const RELAYED = new Set(`session/list session/projections session/modelCatalog session/create session/selectModel
  session/rename session/prompt session/cancel agentPresets/list schedule/list workspace/create workspace/archiveSession
  workspace/unarchiveSession workspace/pinSession workspace/unpinSession workspace/insertSessionBefore`.split(/\s+/))
const OPEN_PAGE = `<!doctype html><script>localStorage.setItem('dsh.sessions.current',
  JSON.stringify({sessionId: decodeURIComponent(location.hash.slice(1))})); location.replace('../')</script>`

const failure = (code, message) => Object.assign(new Error(message), { code })

function operations(ctx) {
  const activity = (sessionId) => ctx.waterfall('workspace/session-activity', { sessionId }, async () => [])
  const lifecycle = (id) => [...ctx.registry.values()]
    .flatMap((runtime) => [...runtime.fibers]).flatMap((fiber) => [...(fiber._disposables ?? [])])
    .find((dispose) => dispose[Symbol.for('cordis.effect')]?.label === `agentLoop.lifecycle(${id})`)
  return {
    loaded: () => Object.fromEntries(ctx.agents.list().map((agent) => [agent.id, agent.status === 'running'])),
    inspect: ({ sessionIds }) => Promise.all(sessionIds.map(async (id) => ({
      id, activity: await activity(id), loaded: !!ctx.agents.get(id), releasable: !ctx.agents.get(id) || !!lifecycle(id),
    }))),
    async release({ sessionId, discardInbox }) {
      const working = (await activity(sessionId)).some(({ kind }) => kind !== 'schedule')
      const agent = ctx.agents.get(sessionId), dispose = agent && lifecycle(sessionId)
      if (!agent) return false
      if (!dispose) throw failure('bridge/unsupported', 'this DSH cannot release a session')
      if (working || agent.status === 'running' || (agent.inbox.hasPending && !discardInbox)) throw failure('bridge/busy', 'busy')
      await dispose()
      // DSH saves its projection cache after an unload, unawaited. Its writes are ordered, so ours outlasts that one.
      await ctx.get('sessionProjectionCache')?.write(agent.session).catch(() => {})
      return true
    },
    // DSH reads cached titles only at boot, so a session that arrived since would be "Untitled" after a page reload.
    async remember({ sessionId }) {
      const cache = ctx.get('sessionProjectionCache'), stored = await ctx.get('sessionPersistence').stat(sessionId, {})
      if (!stored || stored.formatStatus === 'migration-required' || cache.cachedSnapshot(stored.header)) return
      const log = await ctx.get('sessionQuery').observeSession(sessionId, {})
      try { cache.coldSnapshot(log.header, log.inheritedEventCount, log.events) } finally { log[Symbol.dispose]() }
    },
    recache: ({ sessionId, record }) => ctx.get('sessionProjectionCache')?.put(sessionId, record.identity, record.rows),
    async attach({ sessionId, path }) {
      const workspace = ctx.workspaceRegistry.list().find((known) => known.path === path) ?? await ctx.workspaceRegistry.create(path)
      await workspace.attachSession(sessionId)
      return { workspaceId: workspace.id, sessionIds: workspace.sessionIds }
    },
    async detach({ sessionId }) {
      for (const workspace of ctx.workspaceRegistry.list()) {
        if ((workspace.record ?? workspace).sessionIds.includes(sessionId)) await workspace.detachSession(sessionId)
      }
    },
    // DSH pins at the top only. In one call, so that a client that dies midway leaves no session unpinned.
    async repin({ sessionIds }) {
      for (const id of sessionIds) {
        await ctx.workspaceRegistry.unpinSession(id)
        await ctx.workspaceRegistry.pinSession(id)
      }
    },
    removed: ({ sessionId }) => void ctx.emit('api-session/removed', sessionId),
    added: ({ summary }) => void ctx.emit('api-session/added', summary),
    defaultModel: ({ selection }) => ctx.agentDefaultModel.saveSelection(selection),
  }
}

function serve(ctx) {
  if (!ctx.connection.createPeer || !ctx.workspaceRegistry.unarchiveSession) return
  const instance = randomUUID(), folder = join(RUN_FOLDER, instance), own = operations(ctx)
  const peer = ctx.connection.createPeer({ principal: { kind: 'owner' }, interactions: 'none' })

  async function answer(request) {
    // A client proves that it may write in the home by leaving its token's digest there. Reading that gives nothing.
    const digest = createHash('sha256').update((request.headers.authorization ?? '').replace(/^Bearer /, '')).digest('hex')
    if (request.method !== 'POST' || !fs.existsSync(join(folder, `${digest}.grant`))) throw failure('bridge/unauthorized', 'unknown token')
    if (!(Number(request.headers['content-length']) <= MAX_REQUEST_BYTES)) throw failure('bridge/too-large', 'request too large')
    const args = JSON.parse(Buffer.concat(await request.toArray())), name = request.url.slice(1)
    if (Object.hasOwn(own, name)) return own[name](args)
    if (!RELAYED.has(name)) throw failure('bridge/unknown', `no operation ${name}`)
    const [namespace, method] = name.split('/')
    return ctx.typertGateway.invoke({ namespace, method, args, peer })
  }

  const server = createServer((request, response) => answer(request)
    .then((value) => JSON.stringify({ ok: true, value }))
    .catch((error) => JSON.stringify({ ok: false, error: { code: String(error?.code ?? 'bridge/failed'), message: String(error?.message ?? error) } }))
    .then((reply) => response.setHeader('connection', 'close').end(reply))
    .catch(() => response.destroy()))
  const guarded = (action) => () => { try { action() } catch (error) { ctx.logger.warn(`companion bridge: ${error}`) } }
  const announce = guarded(() => {
    const endpoint = { protocol: PROTOCOL, pid: process.pid, port: server.address().port, webPort: ctx.webServer.port }
    fs.mkdirSync(folder, { recursive: true, mode: 0o700 })
    fs.writeFileSync(join(folder, 'endpoint.tmp'), JSON.stringify(endpoint), { mode: 0o600 })
    fs.renameSync(join(folder, 'endpoint.tmp'), join(folder, 'endpoint.json'))
  })
  const withdraw = guarded(() => fs.rmSync(folder, { recursive: true, force: true }))

  ctx.effect(() => {
    const listen = () => server.on('error', (error) => ctx.logger.warn(`companion bridge: ${error}`)).listen(0, '127.0.0.1', announce).unref()
    // Loaded into a running DSH, every request would count as part of that reload, and could save no setting.
    const reload = ctx.get('hmr')?.executing
    reload?.exit ? reload.exit(listen) : listen()
    process.on('exit', withdraw)
    return () => { process.off('exit', withdraw); withdraw(); server.close(); server.closeAllConnections(); return peer.dispose() }
  })
  ctx.effect(() => ctx.connection.fetch.register({
    path: '/api/companion.open', methods: ['GET'], requestBody: 'buffered',
    fetch: async () => new Response(OPEN_PAGE, { headers: { 'content-type': 'text/html; charset=utf-8' } }),
  }))
}

export function apply(ctx) {
  ctx.inject(NEEDS, serve)
}
