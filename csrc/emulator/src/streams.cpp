// Streams, events and graphs. Nothing runs until the host waits for it, and only events order two streams.
#include <algorithm>
#include <deque>
#include <memory>
#include <set>
#include <vector>

#include "emulator.h"

using Work = std::function<void()>;

namespace emulator {
namespace {

struct Queue;

// The moment at which a queue has finished its first `tasks` tasks.
struct Point {
  std::shared_ptr<Queue> queue;
  size_t tasks = 0;
  bool reached() const;
};

struct Task {
  Work work;    // optional
  Point after;  // optional
  size_t serial;
};

struct Queue {
  std::deque<Task> pending;
  size_t done = 0;
};

bool Point::reached() const { return !queue || queue->done >= tasks; }

std::vector<std::shared_ptr<Queue>> queues;  // one outlives its stream until its work is done
size_t serial;

Point end_of(const std::shared_ptr<Queue>& queue) { return {queue, queue->done + queue->pending.size()}; }

// Forward order runs only what the goal depends on. Reverse order runs the newest task that may run.
Queue* choose(Queue* goal) {
  while (!goal->pending.front().after.reached()) goal = goal->pending.front().after.queue.get();
  for (const auto& queue : queues) {
    if (reversed && !queue->pending.empty() && queue->pending.front().after.reached() &&
        queue->pending.front().serial > goal->pending.front().serial) {
      goal = queue.get();
    }
  }
  return goal;
}

cudaError_t run_until(const Point& point) {
  if (point.reached()) return sticky;
  expose_device_memory(true);
  while (!point.reached()) {
    Queue* queue = choose(point.queue.get());
    if (queue->pending.front().work && !sticky) queue->pending.front().work();
    queue->pending.pop_front();
    queue->done++;
  }
  expose_device_memory(false);
  return sticky;
}

}  // namespace
}  // namespace emulator

using namespace emulator;

using Nodes = std::vector<size_t>;  // of a graph, by number

struct CUgraph_st {
  struct Node {
    Work work;
    Nodes after;
  };

  std::vector<Node> nodes;
};
struct CUgraphExec_st {
  std::shared_ptr<const CUgraph_st> graph;
};

struct Capture {
  CUgraph_st graph;
  bool spoilt = false;
};
struct CUstream_st {
  std::shared_ptr<Queue> queue = std::make_shared<Queue>();
  std::weak_ptr<Capture> capture;  // that it has begun or joined
  Nodes last;                      // what its next node depends on
};
struct CUevent_st {
  Point point;
  bool captured = false;
  std::weak_ptr<Capture> capture;
  Nodes last;
};

// A device is driven from one thread. Captures are in relaxed mode, which allows allocation.
static thread_local cudaStream_t capturing_stream;
static thread_local std::shared_ptr<Capture> capture;

namespace emulator {
namespace {

cudaError_t spoil(cudaError_t error, const std::string& reason) {
  capture->spoilt = true;
  return refuse(error, reason);
}

cudaError_t usable(cudaStream_t stream) {
  if (!stream) return refuse(cudaErrorNotSupported, "the default stream is not emulated");
  if (capturing(stream) && capture->spoilt)
    return refuse(cudaErrorStreamCaptureInvalidated, "an earlier error spoilt the capture");
  return sticky;
}

// Forward order is that of the capture. Reverse order always runs the newest node that may run.
void replay(const CUgraph_st& graph) {
  const size_t n = graph.nodes.size();
  std::vector<Nodes> followers(n);
  Nodes waiting(n);
  std::set<size_t> ready;
  for (size_t node = 0; node < n; node++) {
    for (const size_t earlier : graph.nodes[node].after) followers[earlier].push_back(node), waiting[node]++;
    if (waiting[node] == 0) ready.insert(node);
  }
  while (!ready.empty() && !sticky) {
    const size_t node = reversed ? *ready.rbegin() : *ready.begin();
    ready.erase(node);
    graph.nodes[node].work();
    for (const size_t later : followers[node]) {
      if (--waiting[later] == 0) ready.insert(later);
    }
  }
}

}  // namespace

bool capturing(cudaStream_t stream) { return stream && !stream->capture.expired(); }

cudaError_t outside_capture(const char* call) {
  if (!capturing_stream) return sticky;
  return spoil(cudaErrorStreamCaptureUnsupported, std::string(call) + " is not permitted during capture");
}

cudaError_t enqueue(cudaStream_t stream, Work work) {
  EMULATOR_TRY(usable(stream));
  if (capturing(stream)) {
    auto& nodes = capture->graph.nodes;
    nodes.push_back({std::move(work), std::exchange(stream->last, {nodes.size()})});
  } else {
    stream->queue->pending.push_back({std::move(work), {}, serial++});
  }
  return cudaSuccess;
}

}  // namespace emulator

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned) {
  const Lock lock(mutex);
  EMULATOR_TRY(sticky);
  const auto ended = [](const auto& queue) { return queue.use_count() == 1 && queue->pending.empty(); };
  std::erase_if(queues, ended);
  *stream = new CUstream_st;
  queues.push_back((*stream)->queue);
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  const Lock lock(mutex);
  if (!stream) return refuse(cudaErrorInvalidResourceHandle, "no stream to destroy");
  if (capturing_stream == stream) capturing_stream = nullptr, capture.reset();
  delete stream;
  return sticky;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  const Lock lock(mutex);
  EMULATOR_TRY(usable(stream));
  if (capturing(stream)) return outside_capture("cudaStreamSynchronize");
  return run_until(end_of(stream->queue));
}

cudaError_t cudaDeviceSynchronize() {
  const Lock lock(mutex);
  EMULATOR_TRY(outside_capture("cudaDeviceSynchronize"));
  for (const auto& queue : queues) run_until(end_of(queue));
  return sticky;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned) {
  const Lock lock(mutex);
  *event = new CUevent_st;
  return sticky;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  const Lock lock(mutex);
  if (!event) return refuse(cudaErrorInvalidResourceHandle, "no event to destroy");
  delete event;
  return sticky;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  const Lock lock(mutex);
  EMULATOR_TRY(usable(stream));
  *event = {end_of(stream->queue), capturing(stream), stream->capture, stream->last};
  return cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  const Lock lock(mutex);
  if (event->captured) return refuse(cudaErrorCapturedEvent, "the event was last recorded in a capture");
  return run_until(event->point);
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned) {
  const Lock lock(mutex);
  EMULATOR_TRY(usable(stream));
  if (event->captured) {  // the stream joins that capture
    if (event->capture.expired()) return refuse(cudaErrorCapturedEvent, "the event's capture has ended");
    if (!capturing(stream)) stream->capture = capture, stream->last.clear();
    stream->last.insert(stream->last.end(), event->last.begin(), event->last.end());
    return cudaSuccess;
  }
  if (capturing(stream))
    return spoil(cudaErrorStreamCaptureIsolation, "a capture cannot wait for work outside it");
  stream->queue->pending.push_back({nullptr, event->point, serial++});
  return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode) {
  const Lock lock(mutex);
  EMULATOR_TRY(usable(stream));
  if (capturing_stream) return refuse(cudaErrorIllegalState, "a capture is under way");
  stream->capture = capture = std::make_shared<Capture>();
  stream->last.clear();
  capturing_stream = stream;
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  const Lock lock(mutex);
  *graph = nullptr;
  if (!stream || stream != capturing_stream)
    return refuse(cudaErrorIllegalState, "no capture on this thread");
  cudaError_t error = usable(stream);
  std::vector<bool> joined(capture->graph.nodes.size());
  for (const size_t node : stream->last) joined[node] = true;
  for (size_t node = joined.size(); node-- > 0;) {
    for (const size_t earlier : capture->graph.nodes[node].after)
      joined[earlier] = joined[earlier] || joined[node];
  }
  if (!error && std::count(joined.begin(), joined.end(), false) > 0) {
    error = refuse(cudaErrorStreamCaptureUnjoined, "a stream of the capture has not been waited for");
  }
  if (!error) *graph = new CUgraph_st(std::move(capture->graph));
  capture.reset();
  capturing_stream = nullptr;
  return error;
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* executable, cudaGraph_t graph,
                                          unsigned long long) {
  const Lock lock(mutex);
  if (!graph) return refuse(cudaErrorInvalidValue, "no graph to instantiate");
  *executable = new CUgraphExec_st{std::make_shared<CUgraph_st>(*graph)};
  return sticky;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  const Lock lock(mutex);
  if (!executable) return refuse(cudaErrorInvalidValue, "no graph to launch");
  if (capturing(stream)) return outside_capture("cudaGraphLaunch");
  trace("graph");
  return enqueue(stream, [graph = executable->graph] { replay(*graph); });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  const Lock lock(mutex);
  if (!graph) return refuse(cudaErrorInvalidValue, "no graph to destroy");
  delete graph;
  return sticky;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  const Lock lock(mutex);
  if (!executable) return refuse(cudaErrorInvalidValue, "no graph to destroy");
  delete executable;
  return sticky;
}
