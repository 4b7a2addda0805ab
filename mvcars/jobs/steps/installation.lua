-- The database as a whole, and the keys that open it.

-- Format 1 kept every project's deliveries in one set. All else of it is read as it stands.
local function upgrade_from_format_1()
  local owed = call('ZRANGE', key('webhooks'), 0, -1, 'WITHSCORES')
  for i = 1, #owed, 2 do
    local job = find('job', owed[i])
    if job then owe_webhook(job, owed[i + 1]) end
  end
  call('DEL', key('webhooks'))
end

-- Writes only to an empty or earlier database, so that one which takes no writes can still be read.
function steps.open(a)
  local format = tonumber(call('GET', key('format')) or 0)
  if format < a.format or call('EXISTS', key('installation')) == 0 then
    even_if_full()
    upgrade_from_format_1()
    call('SET', key('format'), math.max(format, a.format))
    call('HSETNX', key('installation'), 'id', a.id)
    call('HSETNX', key('installation'), 'link_secret', a.link_secret)
  end
  return {format, unpack(call('HMGET', key('installation'), 'id', 'link_secret'))}
end

-- Release 0.1.0's report links do not say which key made them, so they end with any key of their project.
local function end_unkeyed_links(record)
  call('HSET', key('project', record.project), 'unkeyed_links', 'ended')
end

-- A first key takes the place of the one before it.
function steps.add_key(a)
  if call('HEXISTS', key('keys'), a.digest) == 0 then
    even_if_full()
    call('HSET', key('keys'), a.digest, a.record)
  end
  local all = a.first and call('HGETALL', key('keys')) or {}
  for i = 1, #all, 2 do
    local other = cjson.decode(all[i + 1])
    if other.first and not other.revoked and all[i] ~= a.digest then
      call('HDEL', key('keys'), all[i])
      end_unkeyed_links(other)
    end
  end
end

function steps.revoke_key(a)
  even_if_full()
  call('HSET', key('keys'), a.digest, a.record)
  end_unkeyed_links(cjson.decode(a.record))
end

function steps.webhook_secret(a)
  local project = key('project', a.project)
  if call('HEXISTS', project, 'webhook_secret') == 0 then
    even_if_full()
    call('HSET', project, 'webhook_secret', a.fresh)
  end
  return call('HGET', project, 'webhook_secret')
end

-- People must be able to sign in to a full Redis, since that is how they come to delete something.
function steps.issue_ticket(a)
  even_if_full()
  call('SET', a.name, a.key_id, 'EX', a.seconds)
end

function steps.spend_ticket(a)
  return call('GETDEL', a.name)
end
