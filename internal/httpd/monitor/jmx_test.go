package monitor

import "testing"

const etl = "service=ResourceManager,name=QueueMetrics,q0=root,q1=etl"

func TestPatternsMatchAsInJMX(t *testing.T) {
	for text, want := range map[string]bool{
		"*:*": true, "Hadoop:*": true, "java.lang:*": false, "Hadoop:" + etl: true,
		"Hadoop:q1=etl,q0=root,name=QueueMetrics,service=ResourceManager": true,
		"Hadoop:service=ResourceManager,name=QueueMetrics,q0=root":        false,
		"Hadoop:name=Queue*,*": true, "Had??p:*,q1=e?l": true, "Hadoop:name=Queue.etrics,*": false, "Hadoop:q2=*,*": false,
	} {
		if p, err := parsePattern(text); err != nil || p.matches(etl) != want {
			t.Errorf("%s: want %v; %v", text, want, err)
		}
	}
	for _, text := range []string{"Hadoop", "Hadoop:", "Hadoop:name"} {
		if _, err := parsePattern(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func FuzzParsePattern(f *testing.F) {
	f.Add(`Hadoop:name=Q\*?,*`)
	f.Fuzz(func(t *testing.T, text string) {
		if p, err := parsePattern(text); err == nil && p.matches(etl) && !p.open && len(p.properties) != 4 {
			t.Errorf("%q matches a bean with other properties", text)
		}
	})
}
