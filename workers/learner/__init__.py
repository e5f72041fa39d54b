"""The learner: refits each agent's head from the labels of judges, people and devices."""
