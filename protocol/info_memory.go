package protocol

import (
	"fmt"

	"github.com/pbnjay/memory"
)

func (r *report) memorySection() {
	use, data := readMemory(), r.stats().Bytes
	peak, peakTime := r.server.stats.peakMemory.observe(use)
	r.size("used_memory", use.allocated)
	r.size("used_memory_rss", use.resident)
	r.size("used_memory_peak", peak)
	r.field("used_memory_peak_time", peakTime.Unix())
	r.field("used_memory_peak_perc", fmt.Sprintf("%.2f%%", percentOf(use.allocated, peak)))
	r.field("used_memory_overhead", max(use.allocated-data, 0))
	r.field("used_memory_dataset", data)
	r.field("used_memory_dataset_perc", fmt.Sprintf("%.2f%%", percentOf(data, use.allocated)))
	r.field("allocator_allocated", use.allocated)
	r.field("allocator_active", use.active)
	r.field("allocator_resident", use.heapResident)
	r.size("total_system_memory", int64(memory.TotalMemory()))
	settings := r.node.Memory()
	r.size("maxmemory", settings.MaxMemory)
	r.field("maxmemory_policy", settings.Policy.String())
	for _, o := range append(use.steps(), use.fragmentation()) {
		r.field(o.infoName+"_ratio", fmt.Sprintf("%.2f", o.ratio()))
		r.field(o.infoName+"_bytes", o.bytes())
	}
	r.field("mem_clients_normal", r.server.memory.Used())
	r.field("mem_allocator", "go")
}

// size writes a number of bytes, and then again in short.
func (r *report) size(name string, bytes int64) {
	r.field(name, bytes)
	r.field(name+"_human", abbreviate(bytes))
}

// abbreviate spells a number of bytes as Redis does for people, such as 1.50M.
func abbreviate(bytes int64) string {
	short, scaled := fmt.Sprintf("%dB", bytes), float64(bytes)
	for _, unit := range "KMGT" {
		scaled /= 1024
		if scaled >= 1 {
			short = fmt.Sprintf("%.2f%c", scaled, unit)
		}
	}
	return short
}
