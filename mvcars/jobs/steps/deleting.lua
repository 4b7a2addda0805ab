-- Deleting. One step decides it, and from then on nobody finds what was deleted. What is left to do stands in
-- `deleting` and `trash`, so that whoever comes next finishes it after a crash.
-- Each step returns whether it is done, and the files that it has put in the trash.

-- The most records that one step removes, so that no other client waits long behind it.
local BATCH = 100

local function remove(record, files)
  if not record then return end
  for _, members in ipairs(indexes(record)) do call('ZREM', members, record.id) end
  if record.state then
    leave_state(record)
    call('ZREM', index(record.project, 'webhooks'), record.id)
    if is_active(record) then call('PUBLISH', key('ended'), record.id) end
  end
  -- The Idempotency-Key of a job that is gone may have made another since.
  if record.retry_key and call('GET', record.retry_key) == record.id then call('DEL', record.retry_key) end
  if record.file then
    files[#files + 1] = record.file
    call('SADD', key('trash'), record.file)
    charge(record.project, -record.bytes)
  end
  call('ZREM', key('aging', record.kind), record.id)
  local name = key(record.kind, record.id)
  call('UNLINK', name, name .. (record.state and ':scores' or ':outline'))
end

local function remove_jobs(project, dataset_id, files)
  local jobs = index(project, 'job', 'dataset', dataset_id)
  for _, id in ipairs(call('ZRANGE', jobs, 0, BATCH - 1)) do remove(find_member('job', id, jobs), files) end
  if call('ZCARD', jobs) > 0 then return {0, files} end
  call('HDEL', key('deleting'), dataset_id)
  return {1, files}
end

function steps.delete_job(a)
  local files = {}
  remove(find('job', a.id, a.project), files)
  return {1, files}
end

-- Sent again, it goes on with the dataset's jobs.
function steps.delete_dataset(a)
  local dataset, files = find('dataset', a.id, a.project), {}
  local jobs = index(a.project, 'job', 'dataset', a.id)
  if dataset then
    if a.spare_jobs and call('ZCARD', jobs) > 0 then return {1, files} end
    for _, state in ipairs({'queued', 'running'}) do
      local active = index(a.project, 'job', 'state', state)
      for _, id in ipairs(call('ZINTER', 2, jobs, active)) do
        if find_member('job', id, active) then return refuse('dataset_in_use') end
      end
    end
    remove(dataset, files)
    call('HSET', key('deleting'), a.id, a.project)
  end
  return call('HEXISTS', key('deleting'), a.id) == 1 and remove_jobs(a.project, a.id, files) or {1, files}
end

-- Goes on with what others began.
function steps.finish_deleting()
  local dataset_id = call('HKEYS', key('deleting'))[1]
  if dataset_id then remove_jobs(call('HGET', key('deleting'), dataset_id), dataset_id, {}) end
  local files = call('SRANDMEMBER', key('trash'), BATCH)
  return {(dataset_id or #files == BATCH) and 0 or 1, files}
end

function steps.forget_files(a)
  call('SREM', key('trash'), unpack(a.files))
end

-- A dataset outlives its age for as long as it has a job, whose report needs it.
function steps.expire(a)
  local files, cutoff, jobs, datasets = {}, now - a.age, key('aging', 'job'), key('aging', 'dataset')
  for _, id in ipairs(call('ZRANGEBYSCORE', jobs, '-inf', cutoff, 'LIMIT', 0, BATCH)) do
    remove(find_member('job', id, jobs), files)
  end
  if call('ZCOUNT', jobs, '-inf', cutoff) > 0 then return {0, files} end
  local oldest = call('ZRANGEBYSCORE', datasets, '-inf', cutoff, 'LIMIT', 0, BATCH)
  local struck = false
  for _, id in ipairs(oldest) do
    local dataset = find_member('dataset', id, datasets)
    local own = dataset and index(dataset.project, 'job', 'dataset', id)
    local newest = own and call('ZREVRANGE', own, 0, 0)[1]
    if not newest then
      remove(dataset, files)
    elseif find_member('job', newest, own) then  -- look again when that job can have expired
      even_if_full()
      call('ZADD', datasets, call('ZSCORE', jobs, newest) or now, id)
    else
      struck = true
    end
  end
  return {(#oldest == BATCH or struck) and 0 or 1, files}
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
