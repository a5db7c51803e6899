"""Tables, the HTML report and plots of regions."""
