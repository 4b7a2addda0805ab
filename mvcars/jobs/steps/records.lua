-- What a project does to its datasets and jobs.

-- The most ids that one step lists through, and the bytes after which it ends a page, so that no other
-- client waits long behind it.
local SCAN, PAGE_BYTES = 2000, 1e6

local function indexes(record)
  local all = {index(record.project, record.kind)}
  for _, tag in ipairs(cjson.decode(record.tags)) do
    all[#all + 1] = index(record.project, record.kind, 'tag', tag)
  end
  if record.dataset_id then all[#all + 1] = index(record.project, 'job', 'dataset', record.dataset_id) end
  return all
end

local function retry_key(a)
  return a.retry and index(a.project, 'retry', a.kind, a.retry.key)
end

-- The record that this request made before, if it did.
function steps.earlier(a)
  local id = a.retry and call('GET', retry_key(a))
  if not id or is_gone(find(a.kind, id)) then return a.id and find(a.kind, a.id) and whole(a.kind, a.id) end
  if call('HGET', key(a.kind, id), 'fingerprint') ~= a.retry.fingerprint then
    return refuse('idempotency_key_reused')
  end
  return whole(a.kind, id)
end

function steps.has_room(a)
  local used = tonumber(call('HGET', key('project', a.project), 'bytes') or 0)
  return used + a.bytes <= a.max_bytes
end

local function create(a)
  local record = {kind = a.kind, id = a.id}
  local seq = call('HINCRBY', key('project', a.project), 'seq', 1)
  update(record, 'id', a.id, 'project', a.project, 'seq', seq, 'created_at', now)
  for name, value in pairs(a.fields) do update(record, name, value) end
  if a.retry then
    call('SET', retry_key(a), a.id)
    update(record, 'retry_key', retry_key(a), 'fingerprint', a.retry.fingerprint)
  end
  record = find(a.kind, a.id)
  for _, members in ipairs(indexes(record)) do call('ZADD', members, seq, a.id) end
  return record
end

function steps.add_dataset(a, outline)
  local earlier = steps.earlier(a)
  if earlier then return earlier end
  if not steps.has_room(a) then return refuse('storage_limit') end
  update(create(a), 'bytes', a.bytes)
  call('SET', key('dataset', a.id, 'outline'), outline)
  call('ZADD', key('aging', 'dataset'), now, a.id)
  charge(a.project, a.bytes)
  return whole('dataset', a.id)
end

function steps.add_job(a)
  local earlier = steps.earlier(a)
  if earlier then return earlier end
  if not find('dataset', a.fields.dataset_id, a.project) then return refuse('not_found') end
  if not steps.has_room(a) then return refuse('storage_limit') end
  if call('ZCARD', index(a.project, 'job', 'state', 'queued')) >= a.max_queued then
    return refuse('queue_limit')
  end
  enter_state(create(a), 'queued')
  return whole('job', a.id)
end

function steps.cancel(a)
  local job = find('job', a.id, a.project)
  if is_gone(job) then return refuse('not_found') end
  if is_active(job) then end_job(job, 'canceled') end
  if job.state ~= 'canceled' then return refuse('job_ended') end
  return whole('job', a.id)
end

-- Newest first: walks the smallest of the filters' sets and looks each id up in the others.
function steps.list(a)
  local sets = {index(a.project, a.kind)}
  for _, filter in ipairs(a.filters) do sets[#sets + 1] = index(a.project, a.kind, filter) end
  table.sort(sets, function(x, y) return call('ZCARD', x) < call('ZCARD', y) end)
  local scan = #a.filters > 1 and SCAN or a.limit
  local below = a.cursor and '(' .. a.cursor or '+inf'
  local ids = call('ZREVRANGEBYSCORE', sets[1], below, '-inf', 'LIMIT', 0, scan + 1)
  local found, bytes = {}, 0
  for i, id in ipairs(ids) do
    if i > scan or #found == a.limit or bytes > PAGE_BYTES then
      return {call('ZSCORE', sets[1], ids[i - 1]), found}
    end
    local passes = true
    for s = 2, #sets do passes = passes and call('ZSCORE', sets[s], id) end
    if passes and not is_gone(find(a.kind, id)) then
      found[#found + 1] = whole(a.kind, id)
      for _, text in ipairs(found[#found]) do bytes = bytes + #text end
    end
  end
  return {'', found}
end
