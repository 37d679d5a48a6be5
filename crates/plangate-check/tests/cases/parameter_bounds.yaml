fires:
  - steps: [{tool: hvac.set, parameters: {temp: "31"}}]
    policy: {bounds: {hvac.set.temp: [10, 30]}}
  - steps: [{tool: hvac.set, parameters: {temp: warm}}]
    policy: {bounds: {hvac.set.temp: [10, 30]}}
clean:
  - steps: [{tool: hvac.set, parameters: {temp: "30"}}]
    policy: {bounds: {hvac.set.temp: [10, 30]}}
  - steps: [{tool: hvac.set, parameters: {temp: 10}}]
    policy: {bounds: {hvac.set.temp: [10, 30]}}
