"""The papers that methods and rules cite."""

AMBROISE = (
    "Ambroise C, McLachlan GJ (2002). Selection bias in gene extraction on the basis of microarray gene-expression "
    "data. PNAS 99:6562–6566."
)
BENJAMINI = (
    "Benjamini Y, Hochberg Y (1995). Controlling the false discovery rate: a practical and powerful approach to "
    "multiple testing. Journal of the Royal Statistical Society B 57:289–300."
)
BOURGON = (
    "Bourgon R, Gentleman R, Huber W (2010). Independent filtering increases detection power for high-throughput "
    "experiments. PNAS 107:9546–9551."
)
FRIEDMAN = (
    "Friedman J, Hastie T, Tibshirani R (2010). Regularization paths for generalized linear models via coordinate "
    "descent. Journal of Statistical Software 33(1):1–22."
)
HOLM = (
    "Holm S (1979). A simple sequentially rejective multiple test procedure. "
    "Scandinavian Journal of Statistics 6:65–70."
)
LEEK = (
    "Leek JT, Scharpf RB, Bravo HC, et al. (2010). Tackling the widespread and critical impact of batch effects in "
    "high-throughput data. Nature Reviews Genetics 11:733–739."
)
SMYTH = (
    "Smyth GK (2004). Linear models and empirical Bayes methods for assessing differential expression in microarray "
    "experiments. Statistical Applications in Genetics and Molecular Biology 3(1):Article 3."
)
VARMA = (
    "Varma S, Simon R (2006). Bias in error estimation when using cross-validation for model selection. "
    "BMC Bioinformatics 7:91."
)
WELCH = (
    "Welch BL (1947). The generalization of 'Student's' problem when several different population variances are "
    "involved. Biometrika 34:28–35."
)
ZOU = (
    "Zou H, Hastie T (2005). Regularization and variable selection via the elastic net. "
    "Journal of the Royal Statistical Society B 67:301–320."
)
BREIMAN_FORESTS = "Breiman L (2001). Random forests. Machine Learning 45:5–32."
BREIMAN_TREES = "Breiman L, Friedman JH, Olshen RA, Stone CJ (1984). Classification and Regression Trees. Wadsworth."
CORTES = "Cortes C, Vapnik V (1995). Support-vector networks. Machine Learning 20:273–297."
COVER = (
    "Cover TM, Hart PE (1967). Nearest neighbor pattern classification. "
    "IEEE Transactions on Information Theory 13:21–27."
)
DUDOIT = (
    "Dudoit S, Fridlyand J, Speed TP (2002). Comparison of discrimination methods for the classification of tumors "
    "using gene expression data. Journal of the American Statistical Association 97:77–87."
)
FRIEDMAN_BOOSTING = (
    "Friedman JH (2001). Greedy function approximation: a gradient boosting machine. Annals of Statistics 29:1189–1232."
)
FRIEDMAN_SPLINES = "Friedman JH (1991). Multivariate adaptive regression splines. Annals of Statistics 19:1–141."
HASTIE = "Hastie T, Tibshirani R, Friedman J (2009). The Elements of Statistical Learning, 2nd edition. Springer."
ISHWARAN = (
    "Ishwaran H, Kogalur UB, Blackstone EH, Lauer MS (2008). Random survival forests. "
    "Annals of Applied Statistics 2:841–860."
)
TIBSHIRANI_CENTROIDS = (
    "Tibshirani R, Hastie T, Narasimhan B, Chu G (2002). Diagnosis of multiple cancer types by shrunken centroids of "
    "gene expression. PNAS 99:6567–6572."
)
BUEHLMANN = (
    "Bühlmann P, Hothorn T (2007). Boosting algorithms: regularization, prediction and model fitting. "
    "Statistical Science 22:477–505."
)
YUAN = (
    "Yuan M, Lin Y (2006). Model selection and estimation in regression with grouped variables. "
    "Journal of the Royal Statistical Society B 68:49–67."
)
ZOU_ADAPTIVE = (
    "Zou H (2006). The adaptive lasso and its oracle properties. "
    "Journal of the American Statistical Association 101:1418–1429."
)
