package main

import "github.com/godali/godali/gonmt"

func loadModel(j *job) error {
	return j.report(func() (any, error) {
		model, err := gonmt.LoadAs(j.device, j.Model, j.Precision)
		if err == nil {
			model.Close()
		}
		return nil, err
	})
}

// translate gives the translations.
func translate(j *job) error {
	model, err := gonmt.LoadAs(j.device, j.Model, j.Precision)
	if err != nil {
		return err
	}
	defer model.Close()
	return j.report(func() (any, error) {
		var output []string
		for line, err := range model.Translate(j.ctx, j.lines(0), j.Search) {
			if err != nil {
				return nil, err
			}
			output = append(output, line)
		}
		return output, nil
	})
}
