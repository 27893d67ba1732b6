package parallel

// Courtesy waits for as long as more urgent work needs the cores. Work that has none never waits.
type Courtesy func()

// GiveWay is called by long work wherever it can stand still.
func (c Courtesy) GiveWay() {
	if c != nil {
		c()
	}
}
