-- Sends the whole HTTP requests in the files named after "--", in rotation, and ends wrk's output
-- with a line of JSON for load.py.

-- A busy uvloop accepts one connection per turn of its loop, and that wait would pass for the p99.
-- So the first request is held back until the server has accepted every connection.
local pause_seconds = 0.05
local calls, requests = 0, {}

function init(args)
    for index, name in ipairs(args) do
        local file = assert(io.open(name, "rb"))
        requests[index] = file:read("*a")
        file:close()
    end
end

function request()
    calls = calls + 1
    -- wrk's first call only validates the request; by the second, it has opened its connections.
    if calls == 2 then os.execute("sleep " .. pause_seconds) end
    return requests[calls % #requests + 1]
end

function done(summary, latency)
    local errors = summary.errors
    print(string.format(
        '{"requests": %d, "duration_us": %d, "p50_us": %d, "p99_us": %d, ' ..
        '"error_statuses": %d, "socket_errors": %d}',
        summary.requests, summary.duration - pause_seconds * 1e6,
        latency:percentile(50), latency:percentile(99),
        errors.status, errors.connect + errors.read + errors.write + errors.timeout))
end
