package slurm

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/godali/godali/internal/tomlfile"
)

// earliness is the seconds by which a warning may come before its time.
const earliness = 60

// Resources say what a job asks for, and how it starts.
type Resources struct {
	partition, account, gpus, cpus, time, memory string
	extra, setup                                 []string
	warning, requeues                            int
}

// Settings are what an experiment file's [slurm] table says of the two kinds of stage.
type Settings struct{ CPU, GPU Resources }

// Defaults leave all but the warning to the cluster.
func Defaults() Settings {
	r := Resources{warning: 120, requeues: 30}
	return Settings{r, r}
}

// Read checks the [slurm] table.
func Read(table tomlfile.Key) (Settings, error) {
	s := Defaults()
	keys, ok := table.Value.(tomlfile.Table)
	if !ok {
		return s, table.Errorf("give a table, with [slurm.cpu] and [slurm.gpu] for what differs between them")
	}
	isKind := func(key tomlfile.Key) bool { return key.Name == "cpu" || key.Name == "gpu" }
	for i, r := range []*Resources{&s.CPU, &s.GPU} {
		kind, all := []string{"cpu", "gpu"}[i], slices.DeleteFunc(slices.Clone(keys), isKind)
		if at := slices.IndexFunc(keys, func(key tomlfile.Key) bool { return key.Name == kind }); at >= 0 {
			own, ok := keys[at].Value.(tomlfile.Table)
			if !ok {
				return s, keys[at].Errorf("give a table, [slurm.%s]", kind)
			}
			all = append(all, own...)
		}
		last := map[string]tomlfile.Key{}
		for _, key := range all {
			if last[key.Name] = key; key.Name == "gpus" && kind == "cpu" {
				return s, key.Errorf("it belongs in [slurm.gpu]")
			}
			if err := r.set(key); err != nil {
				return s, err
			}
		}
		if limit := seconds(r.time); limit > 0 && limit <= r.warning+earliness {
			return s, last["time"].Errorf("the warning can come %d s before the end, which leaves no time to work; raise time or lower warning", r.warning+earliness)
		}
		if r.losesGPU() {
			return s, last["options"].Errorf("sbatch obeys only the last --gres, so in [slurm.gpu] it must ask for the GPU too, as in --gres=gpu:1,scratch:10G")
		}
	}
	return s, nil
}

// losesGPU reports whether an extra option takes the place of the request for a GPU.
func (r Resources) losesGPU() bool {
	for _, option := range slices.Backward(r.extra) {
		if resources, ok := strings.CutPrefix(option, "--gres="); ok {
			return r.device() == "cuda" && !strings.Contains(resources, "gpu")
		}
	}
	return false
}

// The options that a script depends on, or that have a key. sbatch also takes the start of a name for it.
var reserved = []string{
	"job-name", "nodes", "ntasks", "array", "output", "error", "open-mode", "requeue", "no-requeue", "signal", "kill-on-invalid-dep",
	"dependency", "chdir", "wrap", "wait", "test-only", "clusters", "partition", "account", "cpus-per-task", "time", "mem",
}

func (r *Resources) set(key tomlfile.Key) (err error) {
	count := func(pattern, want string) (int, error) {
		text, err := matching(key, key.Value, pattern, want)
		n, _ := strconv.Atoi(text)
		return n, err
	}
	switch key.Name {
	case "partition":
		r.partition, err = matching(key, key.Value, `.+`, "a name")
	case "account":
		r.account, err = matching(key, key.Value, `.+`, "a name")
	case "gpus":
		r.gpus, err = matching(key, key.Value, `0|([\w.-]+:)?1`, `0, 1 or a type such as "a100:1", as a stage uses one GPU`)
	case "cpus":
		r.cpus, err = matching(key, key.Value, `[1-9]\d{0,2}`, "a number from 1 to 999")
	case "time":
		r.time, err = matching(key, key.Value, `(\d{1,4}-)?\d{1,6}(:\d{1,2}){0,2}`, `minutes, "HOURS:MM:SS" or "DAYS-HOURS", in quotes`)
	case "memory":
		r.memory, err = matching(key, key.Value, `\d+[KMGT]?`, `a size such as "16G"`)
	case "warning":
		r.warning, err = count(`[1-9]\d{0,3}`, "1 to 9999 seconds")
	case "requeues":
		r.requeues, err = count(`\d{1,4}`, "a number from 0 to 9999")
	case "options":
		for _, item := range key.Items() {
			option, err := matching(key, item, `--[a-z][a-z-]*(=.*)?`, `long options of sbatch, such as "--qos=high"`)
			if err != nil {
				return err
			}
			name, _, _ := strings.Cut(option[2:], "=")
			if at := slices.IndexFunc(reserved, func(full string) bool { return strings.HasPrefix(full, name) }); at >= 0 {
				return key.Errorf("--%s is set by godali or by another key", reserved[at])
			}
			r.extra = append(r.extra, option)
		}
	case "setup":
		for _, item := range key.Items() {
			line, ok := item.(string)
			if !ok || strings.ContainsAny(line, "\x00\r") {
				return key.Errorf("give lines for bash, in quotes")
			}
			r.setup = append(r.setup, line)
		}
	default:
		return key.Errorf("there is no such key; use partition, account, gpus, cpus, time, memory, setup, options, warning or requeues")
	}
	return err
}

// sbatch starts a second part of the job at any #SBATCH line that holds one of these words, even in quotes.
var separator = regexp.MustCompile(`(?i)hetjob|packjob`)

// matching returns a value that has the wanted form, and that an #SBATCH line can hold.
func matching(key tomlfile.Key, value any, pattern, want string) (string, error) {
	text, err := tomlfile.Text(value)
	_, isBool := value.(bool)
	switch {
	case err != nil || isBool || strings.ContainsFunc(text, unicode.IsControl) || !regexp.MustCompile("^(?:"+pattern+")$").MatchString(text):
		return "", key.Errorf("give %s", want)
	case separator.MatchString(text):
		return "", key.Errorf("sbatch cannot read %q in a script", separator.FindString(text))
	}
	return text, nil
}

// seconds reads a time limit, which Slurm rounds up to minutes. 0 is none.
func seconds(limit string) (total int) {
	fields := strings.FieldsFunc(limit, func(c rune) bool { return c == '-' || c == ':' })
	units := []int{86400, 3600, 60, 1}
	if !strings.Contains(limit, "-") {
		units = units[4-max(len(fields), 2):]
	}
	for i, field := range fields {
		n, _ := strconv.Atoi(field)
		total += n * units[i]
	}
	return (total + 59) / 60 * 60
}

func (r Resources) device() string {
	if r.gpus == "" || r.gpus == "0" {
		return "cpu"
	}
	return "cuda"
}

func (r Resources) options() (options []string) {
	for _, o := range [][2]string{{"partition", r.partition}, {"account", r.account}, {"cpus-per-task", r.cpus}, {"time", r.time}, {"mem", r.memory}} {
		if o[1] != "" {
			options = append(options, "--"+o[0]+"="+o[1])
		}
	}
	if r.device() == "cuda" {
		options = append(options, "--gres=gpu:"+r.gpus)
	}
	return append(options, r.extra...)
}
