bare: {}
limma: {test: limma}
