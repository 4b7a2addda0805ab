-- What a project does to its datasets and jobs.

-- The most that one step lists through or deletes, so that no other client waits long behind it.
local SCAN, BATCH = 2000, 100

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
  if not id then return a.id and find(a.kind, a.id) and whole(a.kind, a.id) end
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
  if not job then return refuse('not_found') end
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
  local found = {}
  for i, id in ipairs(ids) do
    if i > scan or #found == a.limit then return {call('ZSCORE', sets[1], ids[i - 1]), found} end
    local passes = true
    for s = 2, #sets do passes = passes and call('ZSCORE', sets[s], id) end
    if passes then found[#found + 1] = whole(a.kind, id) end
  end
  return {'', found}
end

local function remove(record, files)
  for _, members in ipairs(indexes(record)) do call('ZREM', members, record.id) end
  if record.state then
    leave_state(record)
    call('ZREM', key('webhooks'), record.id)
    if is_active(record) then call('PUBLISH', key('ended'), record.id) end
  end
  if record.retry_key then call('DEL', record.retry_key) end
  if record.file then
    files[#files + 1] = record.file
    charge(record.project, -record.bytes)
  end
  call('ZREM', key('aging', record.kind), record.id)
  local name = key(record.kind, record.id)
  call('UNLINK', name, name .. (record.state and ':scores' or ':outline'))
end

-- The deleting steps return whether they are done, and the files that no record names any more.
function steps.delete_job(a)
  local job, files = find('job', a.id, a.project), {}
  if not job then return refuse('not_found') end
  remove(job, files)
  return {1, files}
end

function steps.delete_dataset(a)
  local dataset, files = find('dataset', a.id, a.project), {}
  if not dataset then return refuse('not_found') end
  local jobs = index(a.project, 'job', 'dataset', a.id)
  if a.spare_jobs and call('ZCARD', jobs) > 0 then return {1, files} end
  for _, state in ipairs({'queued', 'running'}) do
    if #call('ZINTER', 2, jobs, index(a.project, 'job', 'state', state)) > 0 then
      return refuse('dataset_in_use')
    end
  end
  for _, id in ipairs(call('ZRANGE', jobs, 0, BATCH - 1)) do remove(find('job', id), files) end
  if call('ZCARD', jobs) > 0 then return {0, files} end
  remove(dataset, files)
  return {1, files}
end

-- A dataset outlives its age for as long as it has a job, whose report needs it.
function steps.expire(a)
  local files, cutoff = {}, now - a.age
  for _, id in ipairs(call('ZRANGEBYSCORE', key('aging', 'job'), '-inf', cutoff, 'LIMIT', 0, BATCH)) do
    remove(find('job', id), files)
  end
  local oldest = call('ZRANGEBYSCORE', key('aging', 'dataset'), '-inf', cutoff, 'LIMIT', 0, BATCH)
  for _, id in ipairs(oldest) do
    local dataset = find('dataset', id)
    local newest = call('ZREVRANGE', index(dataset.project, 'job', 'dataset', id), 0, 0)[1]
    if newest then  -- look again when that job can have expired
      call('ZADD', key('aging', 'dataset'), call('ZSCORE', key('aging', 'job'), newest) or now, id)
    else
      remove(dataset, files)
    end
  end
  local more = call('ZCOUNT', key('aging', 'job'), '-inf', cutoff) > 0 or #oldest == BATCH
  return {more and 0 or 1, files}
end

-- A running job's file is spared: it may be written already and about to be recorded.
function steps.unnamed(a)
  local orphans = {}
  for _, file in ipairs(a.files) do
    local record = find(file.kind, file.id)
    if not record or (record.file ~= file.name and record.state ~= 'running') then
      orphans[#orphans + 1] = file.name
    end
  end
  return orphans
end
