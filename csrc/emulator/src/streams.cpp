// Streams, events and graphs. Nothing runs until the host waits for it, and only events order two streams.
#include <algorithm>
#include <deque>
#include <memory>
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

// A device is driven from one thread. Captures are in relaxed mode, which allows allocation.
thread_local cudaStream_t capturing_stream;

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

struct CUgraph_st {
  std::vector<Work> nodes;
};
struct CUgraphExec_st {
  std::shared_ptr<const std::vector<Work>> nodes;
};
struct CUstream_st {
  std::shared_ptr<Queue> queue = std::make_shared<Queue>();
  std::unique_ptr<CUgraph_st> graph;  // while it captures
  bool spoilt = false;
};
struct CUevent_st {
  Point point;
  bool captured = false;
};

namespace emulator {
namespace {

cudaError_t spoil(cudaStream_t stream, cudaError_t error, const std::string& reason) {
  stream->spoilt = true;
  return refuse(error, reason);
}

cudaError_t usable(cudaStream_t stream) {
  if (!stream) return refuse(cudaErrorNotSupported, "the default stream is not emulated");
  if (stream->spoilt) return refuse(cudaErrorStreamCaptureInvalidated, "an earlier error spoilt the capture");
  return sticky;
}

}  // namespace

bool capturing(cudaStream_t stream) { return stream && stream->graph; }

cudaError_t outside_capture(const char* call) {
  if (!capturing_stream) return sticky;
  return spoil(capturing_stream, cudaErrorStreamCaptureUnsupported,
               std::string(call) + " is not permitted during capture");
}

cudaError_t enqueue(cudaStream_t stream, Work work) {
  EMULATOR_TRY(usable(stream));
  if (stream->graph) {
    stream->graph->nodes.push_back(std::move(work));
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
  queues.erase(std::remove_if(queues.begin(), queues.end(), ended), queues.end());
  *stream = new CUstream_st;
  queues.push_back((*stream)->queue);
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  const Lock lock(mutex);
  if (!stream) return refuse(cudaErrorInvalidResourceHandle, "no stream to destroy");
  if (capturing_stream == stream) capturing_stream = nullptr;
  delete stream;
  return sticky;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  const Lock lock(mutex);
  EMULATOR_TRY(usable(stream));
  if (stream->graph) return outside_capture("cudaStreamSynchronize");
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
  *event = {end_of(stream->queue), capturing(stream)};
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
  if (event->captured) return refuse(cudaErrorNotSupported, "a capture of several streams is not emulated");
  if (stream->graph) {
    return spoil(stream, cudaErrorStreamCaptureIsolation, "a capture cannot wait for work outside it");
  }
  stream->queue->pending.push_back({nullptr, event->point, serial++});
  return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode) {
  const Lock lock(mutex);
  EMULATOR_TRY(usable(stream));
  if (stream->graph || capturing_stream) return refuse(cudaErrorIllegalState, "a capture is under way");
  stream->graph = std::make_unique<CUgraph_st>();
  capturing_stream = stream;
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  const Lock lock(mutex);
  *graph = nullptr;
  if (!stream || stream != capturing_stream)
    return refuse(cudaErrorIllegalState, "no capture on this thread");
  const cudaError_t error = usable(stream);
  if (!error) *graph = stream->graph.release();
  stream->graph.reset();
  stream->spoilt = false;
  capturing_stream = nullptr;
  return error;
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* executable, cudaGraph_t graph,
                                          unsigned long long) {
  const Lock lock(mutex);
  if (!graph) return refuse(cudaErrorInvalidValue, "no graph to instantiate");
  *executable = new CUgraphExec_st{std::make_shared<std::vector<Work>>(graph->nodes)};
  return sticky;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  const Lock lock(mutex);
  if (!executable) return refuse(cudaErrorInvalidValue, "no graph to launch");
  if (capturing(stream)) return outside_capture("cudaGraphLaunch");
  trace("graph");
  return enqueue(stream, [nodes = executable->nodes] {
    for (const Work& node : *nodes) {
      if (!sticky) node();
    }
  });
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
