package gonmt

import "github.com/godali/godali/native"

// A Model is a translation model on a device. Goroutines may share it.
type Model struct {
	config   Config
	subwords tokenizer
	device   *native.Device
	plan     native.Buffer
	network  decodable
}

// Load puts the model in a folder on a device, in the device's fastest precision. Close it when done.
func Load(device *native.Device, dir string) (*Model, error) { return LoadAs(device, dir, "auto") }

// LoadAs is [Load] in a chosen precision: "auto", "fp32" or "bf16".
func LoadAs(device *native.Device, dir, precision string) (*Model, error) {
	working, err := workingType(device, precision)
	if err != nil {
		return nil, err
	}
	f, err := readFolder(dir)
	if err != nil {
		return nil, err
	}
	return loadFolder(device, f, working)
}

func loadFolder(device *native.Device, f *folder, working native.Type) (*Model, error) {
	m := &Model{config: f.Config, subwords: f.subwords, device: device}
	n := planNetwork(&m.plan, f.layout, working, false)
	m.network = n
	err := device.Run(func(s *native.Stream) error {
		s.Alloc(&m.plan)
		n.load(s, f.weights)
		return nil
	})
	if err != nil {
		m.Close()
		return nil, err
	}
	return m, nil
}

// Config describes the model.
func (m *Model) Config() Config { return m.config }

// Close releases the model's device memory.
func (m *Model) Close() { m.free(&m.plan) }

func (m *Model) free(plan *native.Buffer) {
	_ = m.device.Run(func(s *native.Stream) error { // a closed device has already freed it
		s.Free(plan)
		return nil
	})
}
